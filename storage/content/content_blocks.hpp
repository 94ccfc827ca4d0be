#pragma once

// The form in which the engine writes content: blocks of 4096 bytes, each ending in the checksum of the rest.
//
// The last block is short, and its checksum is overwritten when more is appended. A power loss may leave anything
// there. So each commit also stores a ContentCheckpoint, with which the committed bytes are checked whatever follows
// them.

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

/// Appends to a new file. Failures throw FileError, after which only seal() may be called.
class BlockWriter {
 public:
  /// `salt` goes into the checksums, so that a block does not pass in another file.
  BlockWriter(File& file, std::uint64_t salt) : file_(file), salt_(salt) {}

  void append(std::string_view bytes);

  /// Hands all to the kernel.
  void flush();

  /// Of all that the kernel has.
  const ContentCheckpoint& checkpoint() const { return seal_; }

  /// Fills the end of the buffer with those bytes from `offset` on that are still in memory. Returns what is left.
  std::span<char> read_buffered(std::uint64_t offset, std::span<char> buffer) const;

 private:
  std::uint64_t append_checksum();

  File& file_;
  std::uint64_t salt_;
  std::uint64_t length_ = 0;
  ContentCheckpoint seal_;
  std::uint64_t first_block_ = 0;
  std::string image_;             ///< the file as it will be from `first_block_` on, but for a short block's checksum
  std::uint64_t on_its_way_ = 0;  ///< the bytes of the file before this are being written out
};

enum class BlockFault { none, truncated, mismatch };

/// Fills the buffer with checked content, unless it returns a fault. Throws FileError.
BlockFault read_blocks(File& file, std::uint64_t salt, const ContentCheckpoint& seal, std::uint64_t offset,
                       std::span<char> buffer);

}  // namespace sluice::content
