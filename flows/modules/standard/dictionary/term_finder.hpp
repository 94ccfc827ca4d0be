#pragma once

// Searches a stream of bytes for any of many terms at once, with the Aho-Corasick algorithm.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::standard_module {

/// Takes time in proportion to the text, however many terms there are. Immutable, and so thread-safe.
class TermFinder {
 public:
  /// Where a search has got to. It starts at zero.
  using State = std::uint32_t;

  /// Empty terms are ignored.
  explicit TermFinder(std::vector<std::string> terms);

  /// Continues a search with the next piece of its text. Returns the term that ends first, and of several the longest.
  std::optional<std::string_view> find(std::string_view piece, State& state) const;

 private:
  /// A prefix of some terms. Nodes are in order of length, so that each one's children are neighbours.
  struct Node {
    State first_child = 0;
    State end_of_children = 0;
    State suffix = 0;        ///< its longest proper suffix that is a node too
    std::uint32_t term = 0;  ///< one more than the index of the longest term that it ends with, or zero
  };

  State next(State state, unsigned char byte) const;

  std::vector<std::string> terms_;
  std::vector<Node> nodes_;
  std::string last_bytes_;          ///< of each node
  std::vector<State> transitions_;  ///< 256 for each of the first nodes, where a search spends most of its time
};

}  // namespace sluice::standard_module
