#include <algorithm>
#include <utility>

#include <sluice/flows/model/content.hpp>

namespace sluice {

void Content::append(Slice slice) {
  if (slice.length == 0) return;
  size_ += slice.length;
  if (slices().empty()) {
    only_ = std::move(slice);
    return;
  }
  Slice& last = several_.empty() ? only_ : several_.back();
  if (last.file == slice.file && last.offset + last.length == slice.offset) {
    last.length += slice.length;
    return;
  }
  if (several_.empty()) several_.push_back(std::exchange(only_, {}));
  several_.push_back(std::move(slice));
}

void Content::append(const Content& other) {
  const Content copy = other;  // NOLINT(performance-unnecessary-copy-initialization): it may be this one
  for (const Slice& slice : copy.slices()) append(slice);
}

Content Content::part(std::uint64_t offset, std::uint64_t length) const {
  Content part;
  for (const Slice& slice : slices()) {
    const std::uint64_t skipped = std::min(offset, slice.length);
    offset -= skipped;
    part.append({slice.file, slice.offset + skipped, std::min(slice.length - skipped, length - part.size())});
  }
  return part;
}

std::size_t Content::read(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t filled = 0;
  for (const Slice& slice : slices()) {
    const std::uint64_t skipped = std::min(offset, slice.length);
    offset -= skipped;
    const std::size_t length = std::min<std::uint64_t>(slice.length - skipped, buffer.size() - filled);
    if (length > 0) slice.file->read(slice.offset + skipped, buffer.subspan(filled, length));
    filled += length;
  }
  return filled;
}

std::string Content::text() const {
  std::string text(size_, '\0');
  read(0, text);
  return text;
}

}  // namespace sluice
