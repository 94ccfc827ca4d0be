#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include <sluice/flows/modules/standard/dictionary/term_finder.hpp>

namespace sluice::standard_module {
namespace {

constexpr std::size_t byte_values = 256;
constexpr std::size_t max_tabulated_nodes = 2048;

/// The sorted terms that start with a node's `length` bytes.
struct TermRange {
  std::uint32_t first;
  std::uint32_t end;
  std::uint32_t length;
};

}  // namespace

TermFinder::TermFinder(std::vector<std::string> terms) : terms_(std::move(terms)), nodes_(1), last_bytes_(1, '\0') {
  std::erase(terms_, "");
  std::ranges::sort(terms_);
  std::deque<TermRange> ranges{{0, static_cast<std::uint32_t>(terms_.size()), 0}};
  for (State node = 0; node < nodes_.size(); ++node, ranges.pop_front()) {
    auto [first, end, length] = ranges.front();
    const bool is_term = first < end && terms_[first].size() == length;
    nodes_[node].term = is_term ? first + 1 : nodes_[nodes_[node].suffix].term;
    nodes_[node].first_child = static_cast<State>(nodes_.size());
    // A search ends at a node with a term, so that needs no children.
    while (nodes_[node].term == 0 && first < end) {
      const char byte = terms_[first][length];
      const std::uint32_t start = first;
      while (first < end && terms_[first][length] == byte) ++first;
      ranges.push_back({start, first, length + 1});
      nodes_.push_back({.suffix = node == 0 ? 0 : next(nodes_[node].suffix, static_cast<unsigned char>(byte))});
      last_bytes_ += byte;
    }
    nodes_[node].end_of_children = static_cast<State>(nodes_.size());
    if (node >= max_tabulated_nodes) continue;
    std::array<State, byte_values> row{};
    for (std::size_t byte = 0; byte < byte_values; ++byte) row[byte] = next(node, static_cast<unsigned char>(byte));
    transitions_.insert(transitions_.end(), row.begin(), row.end());
  }
}

TermFinder::State TermFinder::next(State state, unsigned char byte) const {
  for (; state * byte_values >= transitions_.size(); state = nodes_[state].suffix) {
    const Node& node = nodes_[state];
    const std::string_view bytes(last_bytes_.data() + node.first_child, node.end_of_children - node.first_child);
    const std::size_t child = bytes.find(static_cast<char>(byte));
    if (child != std::string_view::npos) return node.first_child + static_cast<State>(child);
    if (state == 0) return 0;
  }
  return transitions_[state * byte_values + byte];
}

std::optional<std::string_view> TermFinder::find(std::string_view piece, State& state) const {
  State current = state;
  for (const char c : piece) {
    const auto byte = static_cast<unsigned char>(c);
    // Most bytes start no term. This test does not depend on the last byte's result, so the processor runs ahead.
    if (current == 0 && transitions_[byte] == 0) continue;
    current = next(current, byte);
    if (const std::uint32_t term = nodes_[current].term; term != 0) return terms_[term - 1];
  }
  state = current;
  return std::nullopt;
}

}  // namespace sluice::standard_module
