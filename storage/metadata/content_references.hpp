#pragma once

// Which content the values in the database refer to. Each value begins with the ids of its content files and the bytes
// that it needs of each, so reference counts can be updated without decoding flowfiles.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <sluice/storage/content/byte_ranges.hpp>
#include <sluice/storage/content/content_file_record.hpp>
#include <sluice/storage/metadata/value_codec.hpp>

namespace sluice::metadata {

/// Holds the lowest id that no content file has had.
inline constexpr std::string_view next_id_key = "v";

/// Holds the format of all records. Format 1 lacks it, and a migration writes it last.
inline constexpr std::string_view format_key = "vf";

/// Exists from a salvage until the queues' totals have been recounted.
inline constexpr std::string_view recount_key = "vr";

/// The records of the store's RedoLog.
inline constexpr std::string_view redo_prefix = "vl";

/// Whether the key is one that the Store uses for itself, and hides from its users.
bool is_internal_key(std::string_view key);

/// `files` receives the content files that the record refers to.
std::string encode_with_references(const StoredValue& record, ContentFiles& files);
StoredValue decode_with_references(std::string_view stored, const FileLookup& lookup);

/// Adds a stored value's references to `counts`, or with a `sign` of -1 subtracts them.
void add_references(content::ReferenceCounts& counts, std::string_view stored, int sign);

/// Adds the ranges that a stored value needs to the collection that `wanted` returns for each file, unless that is
/// null.
void add_ranges(std::string_view stored, const std::function<content::ByteRanges*(std::uint64_t id)>& wanted);

/// Visits each range of content that a batch refers to.
template <class Visit>
void for_each_range(const Batch& batch, Visit visit) {
  for (const Siblings& group : batch.groups()) {
    for (const Slice& slice : group.traits->head.slices()) {
      visit(*slice.file, content::ByteRange{slice.offset, slice.offset + slice.length});
    }
    for (const Row& row : group.rows()) {
      if (row.length > 0) visit(*group.traits->file, content::ByteRange{row.offset, row.offset + row.length});
    }
  }
}

}  // namespace sluice::metadata
