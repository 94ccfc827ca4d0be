#pragma once

// Content files are reference counted. The counts are stored in the database, and commit with the records that change
// them.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <sluice/storage/content/content_blocks.hpp>

namespace sluice::content {

/// How many stored records refer to one content file, and to how many of its bytes.
struct ReferenceCount {
  std::int64_t records = 0;
  std::int64_t bytes = 0;  ///< bytes that several flowfiles share may count several times

  bool operator==(const ReferenceCount&) const = default;
};

/// By the ids of content files.
using ReferenceCounts = std::map<std::uint64_t, ReferenceCount>;

/// The database's record of a content file. It exists only while other records refer to the file.
struct ContentFileRecord {
  static constexpr std::string_view prefix = "f";

  ReferenceCount references;
  ContentCheckpoint checkpoint;  ///< of a written file, as last synced

  static std::string key(std::uint64_t id);
  static std::uint64_t id_in(std::string_view key);
  static ContentFileRecord decode(std::string_view value);
  std::string encode() const;
};

}  // namespace sluice::content
