#pragma once

// The values in the database: the records of the Store's users, and the Store's own.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <sluice/storage/content/byte_ranges.hpp>
#include <sluice/storage/content/content_blocks.hpp>
#include <sluice/storage/metadata/value_codec.hpp>

namespace sluice {

/// What records need of one content file.
struct ContentUse {
  std::int64_t records = 0;
  std::int64_t bytes = 0;  ///< bytes that several flowfiles share may count several times

  bool operator==(const ContentUse&) const = default;
};

/// By the ids of content files.
using ContentUses = std::map<std::uint64_t, ContentUse>;

/// The Store's own record of a content file that other records refer to.
struct ContentAccount {
  static constexpr std::string_view prefix = "f";

  ContentUse use;
  Seal seal;  ///< of a written file, as last synced

  static std::string key(std::uint64_t id);
  static std::uint64_t id_in(std::string_view key);
  static ContentAccount decode(std::string_view value);
  std::string encode() const;
};

/// Holds the lowest id that no content file has had.
inline constexpr std::string_view next_id_key = "v";

/// Is there from a salvage until the totals have been counted anew.
inline constexpr std::string_view recount_key = "vr";

/// Whether the key is one of the Store's own.
bool is_internal_key(std::string_view key);

/// `files` receives the content files that the record refers to.
std::string stored_form(const Record& record, ContentFiles& files);
Record record_in(std::string_view stored, const FileLookup& lookup);

/// Adds what a stored record needs, times `sign`, without decoding its flowfiles.
void add_uses(ContentUses& uses, std::string_view stored, int sign);

/// Visits the ranges that a stored record needs of the files for which `wanted` gives a place.
void add_ranges(std::string_view stored, const std::function<ByteRanges*(std::uint64_t id)>& wanted);

/// Visits each range of content that a batch refers to.
template <class Visit>
void for_each_range(const Batch& batch, Visit visit) {
  for (const Siblings& group : batch.groups()) {
    for (const Slice& slice : group.traits->head.slices()) {
      visit(*slice.file, ByteRange{slice.offset, slice.offset + slice.length});
    }
    for (const Row& row : group.rows()) {
      if (row.length > 0) visit(*group.traits->file, ByteRange{row.offset, row.offset + row.length});
    }
  }
}

}  // namespace sluice
