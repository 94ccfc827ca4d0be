#include <algorithm>
#include <array>
#include <cstring>

#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/content/content_blocks.hpp>

namespace sluice::content {
namespace {

// Both fit the processor's cache, so the passes that frame and check the bytes cost little beside the kernel's copy.
constexpr std::size_t written_at_once = 64 * block_bytes;
constexpr std::size_t read_at_once = 16 * block_bytes;

constexpr std::uint64_t write_behind_bytes = mebibytes(8).bytes;

std::uint64_t block_checksum(std::uint64_t salt, std::uint64_t block, std::string_view payload) {
  return checksum_of(payload) ^ (salt * 0x9e3779b97f4a7c15U + block);
}

/// Verifies a stored block, of which the first `needed` bytes are wanted.
BlockFault check_block(std::uint64_t salt, const ContentCheckpoint& checkpoint, std::uint64_t block,
                       std::string_view stored, std::size_t needed) {
  const std::size_t checkpointed = checkpoint.length % block_payload_bytes;
  const bool by_checkpoint = block == checkpoint.length / block_payload_bytes && needed <= checkpointed;
  if (stored.size() < (by_checkpoint ? checkpointed : needed + checksum_bytes)) return BlockFault::truncated;
  const std::string_view payload = stored.substr(0, by_checkpoint ? checkpointed : stored.size() - checksum_bytes);
  const std::uint64_t expected =
      by_checkpoint ? checkpoint.tail_checksum : load_checksum(stored.data() + payload.size());
  return block_checksum(salt, block, payload) == expected ? BlockFault::none : BlockFault::mismatch;
}

}  // namespace

std::uint64_t BlockWriter::append_checksum() {
  const std::size_t block = image_.size() / block_bytes;
  const std::uint64_t checksum =
      block_checksum(salt_, first_block_ + block, std::string_view(image_).substr(block * block_bytes));
  std::array<char, checksum_bytes> bytes{};
  store_checksum(checksum, bytes.data());
  image_.append(bytes.data(), bytes.size());
  return checksum;
}

void BlockWriter::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, block_payload_bytes - image_.size() % block_bytes);
    bytes.remove_prefix(part.size());
    image_.append(part);
    length_ += part.size();
    if (image_.size() % block_bytes < block_payload_bytes) return;
    append_checksum();
    if (image_.size() >= written_at_once) flush();
  }
}

void BlockWriter::flush() {
  if (length_ == checkpoint_.length) return;
  SLUICE_ASSERT(length_ > checkpoint_.length);
  const std::size_t whole_blocks = image_.size() / block_bytes;
  const std::size_t tail_bytes = image_.size() % block_bytes;
  const std::uint64_t tail = tail_bytes > 0 ? append_checksum() : 0;
  const std::size_t written = checkpoint_.length % block_payload_bytes;
  file_.write(first_block_ * block_bytes + written, std::string_view(image_).substr(written));

  checkpoint_ = {length_, tail};
  first_block_ += whole_blocks;
  image_.erase(0, whole_blocks * block_bytes).resize(tail_bytes);
  if (const std::uint64_t done = first_block_ * block_bytes; done - written_behind_ >= write_behind_bytes) {
    file_.write_behind(written_behind_, done - written_behind_);
    written_behind_ = done;
  }
}

std::span<char> BlockWriter::read_buffered(std::uint64_t offset, std::span<char> buffer) const {
  const std::uint64_t start = first_block_ * block_payload_bytes;
  if (offset + buffer.size() > length_) return buffer;
  const std::size_t on_disk = std::min<std::uint64_t>(std::max(start, offset) - offset, buffer.size());
  for (std::size_t filled = on_disk; filled < buffer.size();) {
    const std::uint64_t position = offset + filled - start;
    const std::size_t skipped = position % block_payload_bytes;
    filled += image_.copy(buffer.data() + filled, std::min(buffer.size() - filled, block_payload_bytes - skipped),
                          position / block_payload_bytes * block_bytes + skipped);
  }
  return buffer.first(on_disk);
}

BlockFault read_blocks(File& file, std::uint64_t salt, const ContentCheckpoint& checkpoint, std::uint64_t offset,
                       std::span<char> buffer) {
  alignas(64) std::array<char, read_at_once> image;
  std::uint64_t block = offset / block_payload_bytes;
  std::size_t skipped = offset % block_payload_bytes;
  std::string_view stored;
  for (; !buffer.empty(); ++block, skipped = 0) {
    if (stored.empty()) {
      const std::uint64_t blocks = (skipped + buffer.size() + block_payload_bytes - 1) / block_payload_bytes;
      const std::size_t wanted = std::min<std::uint64_t>(blocks * block_bytes, image.size());
      stored = {image.data(), file.read(block * block_bytes, {image.data(), wanted})};
    }
    const std::size_t taken = std::min(buffer.size(), block_payload_bytes - skipped);
    const BlockFault fault = check_block(salt, checkpoint, block, stored.substr(0, block_bytes), skipped + taken);
    if (fault != BlockFault::none) return fault;
    std::memcpy(buffer.data(), stored.data() + skipped, taken);
    buffer = buffer.subspan(taken);
    stored.remove_prefix(std::min(stored.size(), block_bytes));
  }
  return BlockFault::none;
}

}  // namespace sluice::content
