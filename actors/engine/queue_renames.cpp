#include <set>

#include <sluice/actors/engine/queue_renames.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::engine {
namespace {

/// The ends and relationships of each connection, by its name.
std::map<std::string, std::string> courses_in(const Flow& flow) {
  std::map<std::string, std::set<std::string>> relationships;
  for (const Node& node : flow.nodes) {
    for (const Route& route : node.routes) {
      for (const std::size_t index : route.connections)
        relationships[flow.connections[index].name].insert(route.relationship);
    }
  }
  std::map<std::string, std::string> courses;
  for (const Connection& connection : flow.connections) {
    Encoder course;
    course.text(flow.nodes[connection.from].name).text(flow.nodes[connection.to].name);
    for (const std::string& relationship : relationships[connection.name]) course.text(relationship);
    courses[connection.name] = course.take();
  }
  return courses;
}

}  // namespace

QueueRenames renamed_queues(const Flow& before, const Flow& after) {
  std::map<std::string, std::string> gone = courses_in(before);
  std::map<std::string, std::string> new_by_course;
  for (const auto& [name, course] : courses_in(after)) {
    if (gone.erase(name) == 0) new_by_course.emplace(course, name);
  }
  QueueRenames renamed;
  for (const auto& [name, course] : gone) {
    if (const auto same = new_by_course.find(course); same != new_by_course.end()) renamed[name] = same->second;
  }
  return renamed;
}

}  // namespace sluice::engine
