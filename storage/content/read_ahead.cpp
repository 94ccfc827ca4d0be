#include <algorithm>

#include <sluice/storage/content/read_ahead.hpp>

namespace sluice::content {
namespace {

constexpr std::uint64_t window_bytes = kibibytes(64).bytes;

/// Larger reads, and reads further apart than this, gain little.
constexpr std::uint64_t small_bytes = kibibytes(8).bytes;

}  // namespace

bool ReadAhead::fill(Window& window, const ContentReader& reader, const ContentCheckpoint& checkpoint,
                     ByteRange needed) {
  window.start = needed.start;
  try {
    const std::uint64_t length = checkpoint.length > 0 ? checkpoint.length : reader.file().status().size;
    if (needed.end <= length && reader.contains(needed)) {
      const ByteRange range =
          reader.available_ranges({needed.start, std::min(length, needed.start + window_bytes)}).front();
      window.bytes.resize(range.end - range.start);
      reader.read(range.start, window.bytes, checkpoint);
      if (range.end >= needed.end) return true;
    }
  } catch (const Exception&) {  // NOLINT(bugprone-empty-catch): the fault may lie in a neighbour's bytes alone
  }
  window.bytes.clear();
  return false;
}

void ReadAhead::read(const std::weak_ptr<const void>& owner, const ContentReader& reader,
                     const ContentCheckpoint& checkpoint, std::uint64_t offset, std::span<char> buffer) {
  if (buffer.empty() || buffer.size() > small_bytes) return reader.read(offset, buffer, checkpoint);

  const std::uint64_t end = offset + buffer.size();
  for (Window& window : windows_) {
    const std::uint64_t window_end = window.start + window.bytes.size();
    if (offset < window.start || offset > window_end + small_bytes || window.owner.owner_before(owner) ||
        owner.owner_before(window.owner)) {
      continue;
    }
    if (end > window_end && !fill(window, reader, checkpoint, {offset, end})) break;
    window.bytes.copy(buffer.data(), buffer.size(), offset - window.start);
    return;
  }

  reader.read(offset, buffer, checkpoint);
  Window& mark = windows_[next_++ % windows_.size()];
  mark.owner = owner;
  mark.start = end;
  mark.bytes.clear();
}

}  // namespace sluice::content
