#include <algorithm>

#include <sluice/flows/modules/sql/read/content_spool.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::sql_module {
namespace {

/// Each piece is one slice of a large flowfile, and gets a file of its own.
constexpr std::size_t piece_bytes = mebibytes(8).bytes;
constexpr std::size_t small_bytes = kibibytes(64).bytes;

}  // namespace

void ContentSpool::append(std::string_view bytes, Step& step) {
  if (buffer_taken_ == buffer_.size()) {
    buffer_.clear();
    buffer_taken_ = 0;
  }
  if (buffer_.size() + bytes.size() > piece_bytes) spill(step);
  buffer_ += bytes;
}

void ContentSpool::release_memory(Step& step) {
  if (buffer_.size() - buffer_taken_ > small_bytes) spill(step);
  buffer_.erase(0, std::exchange(buffer_taken_, 0));
  buffer_.shrink_to_fit();
}

void ContentSpool::spill(Step& step) {
  if (buffer_taken_ < buffer_.size()) {
    pieces_.push_back(step.store(take_buffered(buffer_.size())));
    if (auto hold = step.content().hold()) holds_.insert(std::move(hold));
  }
  buffer_.clear();
  buffer_taken_ = 0;
}

Content ContentSpool::take_spilled(std::uint64_t most) {
  Content part = pieces_.front().part(piece_taken_, most);
  piece_taken_ += part.size();
  if (piece_taken_ == pieces_.front().size()) {
    pieces_.pop_front();
    piece_taken_ = 0;
  }
  return part;
}

std::string_view ContentSpool::take_buffered(std::size_t most) {
  const std::string_view part = std::string_view(buffer_).substr(buffer_taken_, most);
  buffer_taken_ += part.size();
  return part;
}

Content ContentSpool::take_content(std::uint64_t size, Step& step) {
  Content content;
  while (content.size() < size && !pieces_.empty()) content.append(take_spilled(size - content.size()));
  if (content.size() < size) content.append(step.store(take_buffered(size - content.size())));
  SLUICE_ASSERT(content.size() == size);
  return content;
}

std::string_view ContentSpool::take_text(std::size_t size) {
  if (read_ahead_.size() - read_ahead_taken_ < size) {
    read_ahead_.erase(0, std::exchange(read_ahead_taken_, 0));
    const std::size_t wanted = std::max(size, small_bytes);
    while (read_ahead_.size() < wanted && !pieces_.empty()) {
      read_ahead_ += take_spilled(wanted - read_ahead_.size()).text();
    }
    read_ahead_ += take_buffered(wanted - read_ahead_.size());
    SLUICE_ASSERT(read_ahead_.size() >= size);
  }
  read_ahead_taken_ += size;
  return std::string_view(read_ahead_).substr(read_ahead_taken_ - size, size);
}

void ContentSpool::hold_until_commit(Step& step) const {
  if (!holds_.empty()) step.after_commit([holds = holds_] {});
}

}  // namespace sluice::sql_module
