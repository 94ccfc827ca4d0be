#include <algorithm>

#include <sluice/flows/session/reachability.hpp>

namespace sluice::session {
namespace {

using Neighbours = std::vector<std::vector<std::size_t>>;

/// Appends the unseen nodes that `start` leads to, each after those that it leads to.
void visit(const Neighbours& neighbours, std::size_t start, std::vector<bool>& seen, std::vector<std::size_t>& order) {
  if (seen[start]) return;
  seen[start] = true;
  for (std::vector<std::pair<std::size_t, std::size_t>> path{{start, 0}}; !path.empty();) {
    auto& [node, tried] = path.back();
    if (tried == neighbours[node].size()) {
      order.push_back(node);
      path.pop_back();
    } else if (const std::size_t next = neighbours[node][tried++]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
}

}  // namespace

// Kosaraju's algorithm for strongly connected components, which come out in topological order.
Reachability::Reachability(std::size_t nodes, const Edges& edges) : upstream_(nodes), rank_(nodes) {
  Neighbours downstream(nodes);
  for (const auto& [from, to] : edges) {
    downstream[from].push_back(to);
    upstream_[to].push_back(from);
  }
  std::vector<bool> seen(nodes);
  std::vector<std::size_t> order;
  for (std::size_t node = 0; node < nodes; ++node) visit(downstream, node, seen, order);
  std::ranges::reverse(order);

  seen.assign(nodes, false);
  for (std::size_t rank = 0; rank < nodes; ++rank) {
    std::vector<std::size_t> component;
    visit(upstream_, order[rank], seen, component);
    for (const std::size_t node : component) rank_[node] = rank;
  }
}

std::vector<bool> Reachability::leading_to(const std::vector<bool>& targets) const {
  std::vector<bool> seen(targets.size());
  std::vector<std::size_t> order;
  for (std::size_t node = 0; node < targets.size(); ++node) {
    if (targets[node]) visit(upstream_, node, seen, order);
  }
  return seen;
}

std::vector<bool> Reachability::leading_to(std::size_t target) const {
  std::vector<bool> targets(rank_.size());
  targets[target] = true;
  return leading_to(targets);
}

}  // namespace sluice::session
