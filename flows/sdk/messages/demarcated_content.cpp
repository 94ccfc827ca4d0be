#include <algorithm>
#include <utility>

#include <sluice/flows/sdk/messages/demarcated_content.hpp>

namespace sluice::messages {
namespace {

constexpr std::uint64_t read_bytes = kibibytes(128).bytes;

}  // namespace

void DemarcatedContent::open(const FlowFile& flowfile, Step& step, std::string_view demarcator) {
  step_ = &step;
  demarcator_ = demarcator;
  const bool is_small = flowfile.size() <= max_small_content_bytes;
  unread_ = is_small ? Content() : flowfile.content();
  rest_ = is_small ? step.read(flowfile) : std::string_view();
  buffer_.clear();
  if (buffer_.capacity() > 8 * read_bytes) buffer_.shrink_to_fit();
}

std::optional<std::string_view> DemarcatedContent::next(std::uint64_t max_bytes) {
  for (std::size_t searched = 0;;) {
    const std::size_t end = rest_.find(demarcator_, searched);
    if (end != std::string_view::npos) {
      const std::string_view piece = rest_.substr(0, end);
      rest_.remove_prefix(end + demarcator_.size());
      if (!piece.empty()) return piece;
      continue;
    }
    // The last bytes may be the start of a demarcator.
    searched = rest_.size() - std::min(rest_.size(), demarcator_.size() - 1);
    if (unread_.size() == 0 || searched > max_bytes) break;
    read_more();
  }
  if (rest_.empty()) return std::nullopt;
  return std::exchange(rest_, {});
}

void DemarcatedContent::read_more() {
  if (step_->stop_token().stop_requested()) throw Stopped();
  const std::size_t kept = rest_.size();
  const std::size_t added = std::min(read_bytes, unread_.size());
  buffer_.erase(0, buffer_.size() - kept);
  buffer_.resize(kept + added);
  rest_ = buffer_;
  unread_.read(0, std::span(buffer_).subspan(kept));
  unread_ = unread_.part(added, unread_.size());
}

}  // namespace sluice::messages
