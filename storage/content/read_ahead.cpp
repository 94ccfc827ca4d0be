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

bool ReadAhead::read_cached(std::uint64_t owner, std::uint64_t offset, std::span<char> buffer) const {
  const auto window = std::ranges::find_if(windows_, [&](const Window& it) {
    return it.owner == owner && offset >= it.start && offset + buffer.size() <= it.start + it.bytes.size();
  });
  if (window == windows_.end()) return false;
  window->bytes.copy(buffer.data(), buffer.size(), offset - window->start);
  return true;
}

void ReadAhead::read(std::uint64_t owner, const ContentReader& reader, const ContentCheckpoint& checkpoint,
                     std::uint64_t offset, std::span<char> buffer) {
  if (buffer.empty() || buffer.size() > small_bytes) return reader.read(offset, buffer, checkpoint);

  const std::uint64_t end = offset + buffer.size();
  for (Window& window : windows_) {
    const std::uint64_t window_end = window.start + window.bytes.size();
    if (window.owner != owner || offset < window.start || offset > window_end + small_bytes) continue;
    if (end > window_end && !fill(window, reader, checkpoint, {offset, end})) break;
    window.bytes.copy(buffer.data(), buffer.size(), offset - window.start);
    return;
  }

  reader.read(offset, buffer, checkpoint);
  Window& fresh = windows_[next_++ % windows_.size()];
  fresh.owner = owner;
  fresh.start = offset;
  fresh.bytes.assign(buffer.data(), buffer.size());
}

}  // namespace sluice::content
