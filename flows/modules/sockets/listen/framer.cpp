#include <algorithm>
#include <charconv>
#include <utility>

#include <sluice/flows/modules/sockets/listen/framer.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::sockets_module {
namespace {

constexpr std::size_t max_count_digits = 9;

}  // namespace

Framer::Framer(const Framing& framing, std::size_t part_bytes)
    : framing_(framing), part_bytes_(std::max(part_bytes, framing.max_message_bytes)) {}

// Room for the unfinished message is left before the input, and is filled only once that message ends.
std::span<char> Framer::prepare(Block& block) {
  block_start_ = block.bytes.size();
  const std::size_t gap = unfinished_bytes();
  const std::size_t used = gap < Block::usual_bytes ? block_start_ + gap + undecided_.size() : 0;
  const std::size_t space = std::max(Block::usual_bytes - std::min(used, Block::usual_bytes), Block::least_read_bytes);
  char* const input = block.bytes.extend(gap + undecided_.size() + space) + gap;
  return {std::ranges::copy(undecided_, input).out, space};
}

/// Takes the count off the input, if there is one. Returns false if more input is needed to tell.
bool Framer::begin_message(std::string_view& input, bool is_at_end) {
  const std::uint64_t position = received_ - input.size();
  if (framing_.counts_octets && input.front() >= '1' && input.front() <= '9') {
    const char* const first = &input.front();
    std::uint64_t count = 0;
    const auto digits = static_cast<std::size_t>(
        std::from_chars(first, first + std::min(input.size(), max_count_digits), count).ptr - first);
    // After a counted message, one that lacks its `<` must not swallow those behind it, which bring no delimiter.
    const std::string_view after_count = was_counted_ ? " " : " <";
    const std::string_view next = input.substr(digits, after_count.size());
    if (next == after_count) {
      input.remove_prefix(digits + 1);
      state_ = State::counted;
      left_to_count_ = count;
      message_start_ = position + digits + 1;
      return true;
    }
    if (!is_at_end && after_count.starts_with(next)) return false;
  }
  state_ = State::delimited;
  message_start_ = position;
  return true;
}

bool Framer::consume(Block& block, std::size_t size, std::optional<Ending> end) {
  std::string_view input = block.bytes.view().substr(block_start_ + unfinished_bytes(), undecided_.size() + size);
  received_ += size;
  const std::size_t frames_before = block.frames.size();
  const std::string_view delimiter = framing_.delimiter;
  bool is_intact = true;
  std::string_view unfinished = input.substr(0, 0);
  while (!input.empty() && (state_ != State::between_messages || begin_message(input, end.has_value()))) {
    const bool is_counted = state_ == State::counted;
    const std::size_t length = is_counted ? left_to_count_ : input.find(delimiter);
    if (length > input.size()) {
      const std::size_t undecided = is_counted || end ? 0 : std::min(delimiter.size() - 1, input.size());
      unfinished = input.substr(0, input.size() - undecided);
      input.remove_prefix(unfinished.size());
      if (is_counted) left_to_count_ -= unfinished.size();
      break;
    }
    is_intact = add_frame(block, input.substr(0, length), Ending::complete) && is_intact;
    input.remove_prefix(length + (is_counted ? 0 : delimiter.size()));
    state_ = State::between_messages;
    was_counted_ = is_counted;
    is_too_long_ = false;
  }
  undecided_ = input;

  if (const std::size_t total = unfinished_bytes() + unfinished.size(); end || total > part_bytes_) {
    const Ending ending = end && state_ != State::counted ? *end : Ending::cut_off;
    is_intact = add_frame(block, unfinished, ending) && is_intact;
    is_too_long_ = true;
    message_start_ += total;
  } else {
    held_.append(unfinished);
  }
  const bool has_added = block.frames.size() > frames_before;
  block.bytes.truncate(has_added ? block.frames.back().offset + block.frames.back().length : block_start_);
  return is_intact;
}

bool Framer::add_frame(Block& block, std::string_view last_part, Ending ending) {
  const std::size_t earlier = unfinished_bytes();
  const std::size_t offset = static_cast<std::size_t>(last_part.begin() - block.bytes.view().begin()) - earlier;
  const std::size_t length = earlier + last_part.size();
  if (earlier > 0 && !restore_unfinished(block.bytes.data() + offset)) return false;
  if (is_too_long_ || length > framing_.max_message_bytes) ending = Ending::too_long;
  if (length > 0) block.frames.push_back({offset, length, message_start_, ending});
  return true;
}

bool Framer::restore_unfinished(char* target) {
  const Content spilled = std::exchange(spilled_, {});
  const auto holds = std::exchange(spill_holds_, {});
  std::ranges::copy(std::exchange(held_, {}).view(), target + spilled.size());
  try {
    spilled.read(0, {target, spilled.size()});
    return true;
  } catch (const Exception&) {
    return false;
  }
}

void Framer::spill(const Content& copy, std::shared_ptr<const void> hold) {
  spilled_.append(copy);
  spill_holds_.push_back(std::move(hold));
  held_ = {};
}

}  // namespace sluice::sockets_module
