#pragma once

// What TailFile stores about each file that it follows. A file is *live* while it has the name that is tailed, and
// *rotated* once it has another.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::files_module {

/// How far a file has been read, with digests of the first and the last bytes before that point. They tell whether a
/// file, be it the same one or a copy, still holds what was read. Times and sizes cannot.
struct ReadPosition {
  /// How many bytes each digest covers.
  static constexpr std::size_t sample_bytes = 512;

  static ReadPosition at(File& file, std::uint64_t offset);

  bool matches(File& file) const { return at(file, offset) == *this; }

  /// Whether the file's first bytes are those that were read.
  bool begins(File& file) const;

  /// Whether the file may be a copy that ends before the read position.
  bool lies_beyond(File& file) const;

  bool operator==(const ReadPosition&) const = default;

  std::uint64_t offset = 0;
  Uuid first;
  Uuid last;
};

/// One file that is being tailed, under whatever name it has by now.
struct TrackedFile {
  /// Waits for zero bytes to be filled in.
  struct ZeroFillWait {
    std::uint64_t size;  ///< of the file when they were first seen
    TimePoint since;
  };

  /// How far the search for the end of a very long line or message has come.
  struct Search {
    std::uint64_t offset = 0;
    std::uint64_t lines_end = 0;  ///< of the last whole line before that, or else the read position's offset
  };

  static constexpr std::string_view key_prefix = "t";

  static TrackedFile load(std::string key, const StoredValue& record);
  void store(Table& state) const;

  /// Records the latest status of the file.
  void note(const FileStatus& seen, TimePoint now);

  bool has_more() const { return !is_exhausted && position.offset < size; }

  std::string key;
  std::string origin;       ///< the tailed path, which it has or had
  std::string path;         ///< where it was last seen
  std::uint64_t inode = 0;  ///< 0 once that file no longer holds what was read
  ReadPosition position;
  bool follows_truncation = false;  ///< and nothing but zero bytes has been read since
  std::uint64_t size = 0;           ///< of what it holds, when it was last seen
  TimePoint modified;               ///< when it was last seen
  bool may_have_gap = false;        ///< it was lost before it was known to have been read to its end

  /// If the file is compressed, the end of its bytes as they are. `position` and `size` then count what it holds.
  std::optional<ReadPosition> compressed_end;

  // The rest is not stored.

  /// Keeps the file within reach if it is deleted or moved away, and its inode from being used again.
  std::shared_ptr<File> open_file;
  std::shared_ptr<File> decompressed;  ///< while a compressed file is being read
  FileStatus status;                   ///< when the read position was last found to match
  TimePoint unchanged_since;
  Search search;
  bool is_live = false;
  bool is_unlinked = false;
  bool is_exhausted = false;  ///< nothing more can be had before the file changes
  std::optional<ZeroFillWait> zero_fill_wait;
};

}  // namespace sluice::files_module
