#include <algorithm>

#include <fmt/core.h>

#include <sluice/flows/sdk/failure_names.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice {

const RelationshipSpec& Node::spec_of(const Route& route) const {
  static const RelationshipSpec unmarked;
  const std::vector<RelationshipSpec>& declared = setup.spec().relationships;
  const auto found = std::ranges::find(declared, route.relationship, &RelationshipSpec::name);
  return found != declared.end() ? *found : unmarked;
}

bool Node::counts_as_failure(const Route& route) const {
  return spec_of(route).counts_as_failure || counts_as_failure_by_name(route.relationship);
}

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

std::vector<std::string> relationships_named(const Flow& flow, std::size_t node, std::string_view name) {
  std::vector<std::string> labels;
  for (std::string_view within = flow.nodes[node].name; labels.empty() && !within.empty();) {
    const std::size_t group_size = within.rfind('/') + 1;  // zero outside all groups
    const std::string wanted = fmt::format("{}{}", within.substr(0, group_size), name);
    for (const Node& other : flow.nodes) {
      if (!wanted.starts_with(other.name)) continue;
      for (const Route& route : other.routes) {
        std::string label = other.name + '.' + route.relationship;
        if (wanted == other.name || wanted == label) labels.push_back(std::move(label));
      }
    }
    within = within.substr(0, group_size > 0 ? group_size - 1 : 0);
  }
  return labels;
}

}  // namespace sluice
