#pragma once

// The format in which the engine writes content: blocks of 4096 bytes, each ending in the checksum of the rest.
//
// The last block is short, and appending overwrites its checksum, so a power loss may leave anything there. Each commit
// therefore also stores a ContentCheckpoint, which verifies the committed bytes whatever follows them.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <sluice/flows/os/file_system.hpp>
#include <sluice/storage/content/checksum.hpp>

namespace sluice::content {

inline constexpr std::size_t block_bytes = 4096;
inline constexpr std::size_t block_payload_bytes = block_bytes - checksum_bytes;

/// How much content a file had at some moment, and the checksum of what its last block then held.
struct ContentCheckpoint {
  std::uint64_t length = 0;
  std::uint64_t tail_checksum = 0;
};

/// The size of a file with this much content.
constexpr std::uint64_t size_in_blocks(std::uint64_t length) {
  return length + (length + block_payload_bytes - 1) / block_payload_bytes * checksum_bytes;
}

/// Where a byte of content lies in its file. Of a file with this much content, the bytes before that never change.
constexpr std::uint64_t position_in_blocks(std::uint64_t offset) {
  return offset + offset / block_payload_bytes * checksum_bytes;
}

/// Appends to a new file. Failures throw FileError, after which only checkpoint() may be called.
class BlockWriter {
 public:
  /// `salt` goes into the checksums, so that a block that ends up in another file fails its check.
  BlockWriter(File& file, std::uint64_t salt) : file_(file), salt_(salt) {}

  void append(std::string_view bytes);

  /// Writes all buffered bytes to the file, without syncing it.
  void flush();

  /// Covers everything that has been flushed.
  const ContentCheckpoint& checkpoint() const { return checkpoint_; }

  /// For a read at `offset`: fills the end of `buffer` with the bytes that are still in memory. Returns the start of
  /// `buffer`, which must be read from the file.
  std::span<char> read_buffered(std::uint64_t offset, std::span<char> buffer) const;

 private:
  std::uint64_t append_checksum();

  File& file_;
  std::uint64_t salt_;
  std::uint64_t length_ = 0;
  ContentCheckpoint checkpoint_;
  std::uint64_t first_block_ = 0;
  std::string image_;  ///< the file as it will be from `first_block_` on, but for a short block's checksum
  std::uint64_t written_behind_ = 0;  ///< write-back has been started for the bytes before this
};

enum class BlockFault { none, truncated, mismatch };

/// Fills the buffer with verified content, unless it returns a fault. Throws FileError.
BlockFault read_blocks(File& file, std::uint64_t salt, const ContentCheckpoint& checkpoint, std::uint64_t offset,
                       std::span<char> buffer);

}  // namespace sluice::content
