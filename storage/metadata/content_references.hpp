#pragma once

// The values in the database: the records of the Store's users, and the Store's own.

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

/// Is there from a salvage until the totals have been counted anew.
inline constexpr std::string_view recount_key = "vr";

/// Whether the key is one of the Store's own.
bool is_internal_key(std::string_view key);

/// `files` receives the content files that the record refers to.
std::string encode_with_references(const StoredValue& record, ContentFiles& files);
StoredValue decode_with_references(std::string_view stored, const FileLookup& lookup);

/// Adds what a stored record needs, times `sign`, without decoding its flowfiles.
void add_references(content::ReferenceCounts& uses, std::string_view stored, int sign);

/// Visits the ranges that a stored record needs of the files for which `wanted` gives a place.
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
