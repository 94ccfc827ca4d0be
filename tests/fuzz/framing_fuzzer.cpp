#include <algorithm>
#include <array>
#include <cstdlib>
#include <regex>

#include <sluice/flows/modules/sockets/listen/framer.hpp>

#include "tests/fuzz/fuzz_target.hpp"

namespace sluice::fuzzing {
namespace {

using sockets_module::Block;
using sockets_module::Ending;
using sockets_module::Framing;

constexpr std::size_t max_message_bytes = 24;

struct Message {
  std::string bytes;
  std::uint64_t position;
  Ending ending;

  bool operator==(const Message&) const = default;
};

/// The plain way, with the whole stream at hand.
std::vector<Message> expected(std::string_view stream, const Framing& framing) {
  static const std::regex count_pattern("([1-9][0-9]{0,8}) <");
  static const std::regex next_count_pattern("([1-9][0-9]{0,8}) ");
  bool was_counted = false;
  std::vector<Message> messages;
  for (std::size_t at = 0; at < stream.size();) {
    std::size_t end = stream.find(framing.delimiter, at);
    std::size_t skipped = framing.delimiter.size();
    Ending ending = end == std::string_view::npos ? Ending::closed : Ending::complete;
    const std::string start(stream.substr(at, 11));
    if (std::smatch count;
        framing.counts_octets && std::regex_search(start, count, was_counted ? next_count_pattern : count_pattern,
                                                   std::regex_constants::match_continuous)) {
      at += count.str(1).size() + 1;
      end = at + std::stoul(count.str(1));
      skipped = 0;
      ending = end > stream.size() ? Ending::cut_off : Ending::complete;
    }
    was_counted = skipped == 0;
    const std::string bytes(stream.substr(at, end - at));
    if (!bytes.empty()) messages.push_back({bytes, at, bytes.size() > max_message_bytes ? Ending::too_long : ending});
    at += bytes.size() + skipped;
  }
  return messages;
}

/// The parts of a message that is too long are joined again.
std::vector<Message> framed(std::string_view stream, const Framing& framing, std::size_t step, bool spills) {
  sockets_module::Framer framer(framing, 2 * max_message_bytes);
  Block block;
  for (bool is_last = false; !is_last;) {
    const std::string_view piece = stream.substr(0, step);
    stream.remove_prefix(piece.size());
    is_last = piece.empty();
    std::ranges::copy(piece, framer.prepare(block).begin());
    if (!framer.consume(block, piece.size(), is_last ? std::optional(Ending::closed) : std::nullopt)) std::abort();
    if (spills && stream.size() % 3 == 0) framer.spill(content_of(framer.held()), nullptr);
  }
  std::vector<Message> messages;
  for (const Block::Frame& frame : block.frames) {
    if (!messages.empty() && messages.back().ending == Ending::too_long &&
        messages.back().position + messages.back().bytes.size() == frame.position) {
      if (frame.ending != Ending::too_long) std::abort();
      messages.back().bytes += block.text(frame);
    } else {
      messages.push_back({std::string(block.text(frame)), frame.position, frame.ending});
    }
  }
  return messages;
}

/// A counted frame may be followed by another with nothing between them, which framed() cannot tell from a part.
bool has_adjacent_to_long(const std::vector<Message>& messages) {
  return std::ranges::adjacent_find(messages, [](const Message& first, const Message& second) {
           return first.ending == Ending::too_long && first.position + first.bytes.size() == second.position;
         }) != messages.end();
}

}  // namespace

std::vector<std::string> seeds() {
  return {with_choice(0, with_choice(3, "one\n\ntwo\nlast")),
          with_choice(4, with_choice(0, "5 <1>a\n7 <2>b\r\nc12 plain\r\n9 <3>")),
          with_choice(11, with_choice(6, std::string(70, 'a') + "abab30 <" + std::string(29, 'b') + "abab"))};
}

/// The first byte chooses the framing, and the second the size of each read. Neither may change the messages.
void run(std::string_view input) {
  constexpr std::array<const char*, 3> delimiters{"\n", "\r\n", "abab"};
  const std::size_t choice = take_choice(input, 4 * delimiters.size());
  const std::size_t step = 1 + take_choice(input, 100);
  const Framing framing{delimiters.at(choice % 3), choice / 3 % 2 == 1, max_message_bytes};
  const std::vector<Message> messages = expected(input, framing);
  if (!has_adjacent_to_long(messages) && framed(input, framing, step, choice >= 6) != messages) std::abort();
}

}  // namespace sluice::fuzzing
