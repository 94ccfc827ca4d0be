#include <set>

#include <sluice/actors/engine/queue_renames.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::engine {
namespace {

/// The ends and relationships of each connection, by its name.
std::map<std::string, std::string> signatures_in(const Flow& flow) {
  std::map<std::string, std::set<std::string>> relationships;
  for (const Node& node : flow.nodes) {
    for (const Route& route : node.routes) {
      for (const std::size_t index : route.connections)
        relationships[flow.connections[index].name].insert(route.relationship);
    }
  }
  std::map<std::string, std::string> signatures;
  for (const Connection& connection : flow.connections) {
    Encoder signature;
    signature.text(flow.nodes[connection.from].name).text(flow.nodes[connection.to].name);
    for (const std::string& relationship : relationships[connection.name]) signature.text(relationship);
    signatures[connection.name] = signature.take();
  }
  return signatures;
}

}  // namespace

QueueRenames renamed_queues(const Flow& before, const Flow& after) {
  std::map<std::string, std::string> gone = signatures_in(before);
  std::map<std::string, std::string> new_by_signature;
  for (const auto& [name, signature] : signatures_in(after)) {
    if (gone.erase(name) == 0) new_by_signature.emplace(signature, name);
  }
  QueueRenames renamed;
  for (const auto& [name, signature] : gone) {
    if (const auto same = new_by_signature.find(signature); same != new_by_signature.end())
      renamed[name] = same->second;
  }
  return renamed;
}

}  // namespace sluice::engine
