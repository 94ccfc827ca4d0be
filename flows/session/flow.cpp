#include <sluice/flows/session/flow.hpp>

namespace sluice {

std::optional<std::size_t> Flow::find(std::string_view processor) const {
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].name == processor) return index;
  }
  return std::nullopt;
}

std::vector<bool> Flow::reachable_from(std::size_t node) const {
  std::vector<bool> reached(nodes.size());
  reached[node] = true;
  for (std::vector<std::size_t> open{node}; !open.empty();) {
    const Node& from = nodes[open.back()];
    open.pop_back();
    for (const Route& route : from.routes) {
      for (const std::size_t connection : route.connections) {
        const std::size_t to = connections[connection].to;
        if (!reached[to]) open.push_back(to);
        reached[to] = true;
      }
    }
  }
  return reached;
}

}  // namespace sluice
