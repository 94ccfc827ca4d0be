#pragma once

// The cycles and the topological order of a flow's graph. Back pressure needs them so that it cannot deadlock a loop.

#include <cstddef>
#include <utility>
#include <vector>

namespace sluice::session {

/// Which nodes of a graph lead to which. Immutable.
class Reachability {
 public:
  using Edges = std::vector<std::pair<std::size_t, std::size_t>>;

  Reachability(std::size_t nodes, const Edges& edges);

  /// For each node, whether it is one of the targets or leads to one.
  std::vector<bool> leading_to(const std::vector<bool>& targets) const;
  std::vector<bool> leading_to(std::size_t target) const;

  /// Whether each leads to the other. An edge between such nodes is part of a cycle.
  bool share_a_cycle(std::size_t one, std::size_t other) const { return rank_[one] == rank_[other]; }

  /// A node's rank is below that of every node that it leads to, except those that it shares a cycle with.
  std::size_t rank(std::size_t node) const { return rank_[node]; }

 private:
  std::vector<std::vector<std::size_t>> upstream_;
  std::vector<std::size_t> rank_;
};

}  // namespace sluice::session
