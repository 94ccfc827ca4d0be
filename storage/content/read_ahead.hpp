#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include <sluice/storage/content/content_reader.hpp>

namespace sluice::content {

/// Serves small reads that follow one another, as those of a split's fragments do, from one large read. Content never
/// changes, so what has been read and checked stays good. For one thread.
class ReadAhead {
 public:
  /// Fills the buffer and returns true, if it has all those bytes. `owner` tells the files apart, and is not zero.
  bool read_cached(std::uint64_t owner, std::uint64_t offset, std::span<char> buffer) const;

  /// As ContentReader::read().
  void read(std::uint64_t owner, const ContentReader& reader, const ContentCheckpoint& checkpoint, std::uint64_t offset,
            std::span<char> buffer);

 private:
  /// Cached bytes of one file. At first it holds only what one read asked for, which may be asked for again.
  struct Window {
    std::uint64_t owner = 0;
    std::uint64_t start = 0;
    std::string bytes;
  };

  static bool fill(Window& window, const ContentReader& reader, const ContentCheckpoint& checkpoint, ByteRange needed);

  /// Several, because a fragment's header and its own bytes lie apart, and several processors share a thread.
  std::array<Window, 4> windows_;
  std::size_t next_ = 0;
};

}  // namespace sluice::content
