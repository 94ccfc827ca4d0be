#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include <sluice/storage/content/byte_ranges.hpp>
#include <sluice/storage/content/content_blocks.hpp>
#include <sluice/storage/content/content_directory.hpp>

namespace sluice::content {

/// An open content file of any form. It returns only bytes that it has verified. Thread-safe. Damage throws Error, and
/// a failed system call throws FileError.
class ContentReader {
 public:
  ContentReader(ContentLocation location, std::unique_ptr<File> file);
  ContentReader(const ContentLocation& location, FileSystem& files)
      : ContentReader(location, files.open(location.path(), OpenMode::read)) {}

  File& file() const { return *file_; }

  /// The parts of a range that have not been trimmed away.
  std::vector<ByteRange> available_ranges(ByteRange range) const;
  bool contains(ByteRange range) const;

  void read(std::uint64_t offset, std::span<char> buffer, const ContentCheckpoint& checkpoint) const;

  /// Reads the ranges in pieces. Throws Stopped when asked to.
  void read(const std::vector<ByteRange>& ranges, const ContentCheckpoint& checkpoint, const std::stop_token& stop,
            const std::function<void(std::string_view)>& visit) const;

  /// See ClonableFile. Only an adopted file can be cloned, since the others have checksums between their bytes.
  bool clone_to(File& target, std::uint64_t length) const;

  /// Writes these ranges, all of which it must contain, to a new file in the trimmed form.
  void write_trimmed(const std::vector<ByteRange>& ranges, const ContentCheckpoint& checkpoint, File& target,
                     const std::stop_token& stop) const;

  /// The size of such a file.
  static std::uint64_t trimmed_size(const std::vector<ByteRange>& ranges);

 private:
  struct Extent {
    ByteRange range;
    std::uint64_t position;  ///< of its bytes in the trimmed file's content
  };

  std::vector<Extent>::const_iterator first_ending_after(std::uint64_t offset) const;
  void read_written(std::uint64_t salt, const ContentCheckpoint& checkpoint, std::uint64_t offset,
                    std::span<char> buffer) const;
  void read_adopted(std::uint64_t offset, std::span<char> buffer) const;
  [[noreturn]] void damaged(std::string_view how) const;

  ContentLocation location_;
  std::unique_ptr<File> file_;
  std::vector<Extent> extents_;
};

}  // namespace sluice::content
