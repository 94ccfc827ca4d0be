#include <map>

#include <sluice/actors/admin/status.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/inspect/commands.hpp>
#include <sluice/tools/inspect/diagram.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::inspect {
namespace {

Diagram diagram_of(const Flow& flow) {
  Diagram diagram{flow.name};
  for (const Connection& connection : flow.connections)
    diagram.arrows.push_back({connection.name, connection.from, connection.to});
  for (const Node& node : flow.nodes) {
    diagram.boxes.push_back({node.name, node.setup.spec().type, node.disabled});
    for (const Route& route : node.routes) {
      for (const std::size_t index : route.connections)
        diagram.arrows[index].relationships.push_back(route.relationship);
    }
  }
  return diagram;
}

Diagram diagram_of(const store::Topology& topology) {
  Diagram diagram{topology.name};
  for (const store::Topology::ProcessorInfo& info : topology.processors)
    diagram.boxes.push_back({info.name, info.type, info.disabled});
  for (const Connection& connection : topology.connections)
    diagram.arrows.push_back({connection.name, connection.from, connection.to});
  return diagram;
}

/// Adds what is stored, with boxes and arrows for the queues that the diagram lacks.
void add_depths(Diagram& diagram, const admin::StoredFlow& flow) {
  std::map<std::string, std::size_t> boxes;
  std::map<std::string, std::size_t> arrows;
  for (const Diagram::Box& box : diagram.boxes) boxes.emplace(box.name, boxes.size());
  for (Diagram::Arrow& arrow : diagram.arrows) {
    arrows.emplace(arrow.name, arrows.size());
    arrow.queued = Load{};
  }
  for (const auto& [processor, reason] : store::read_outages(flow.store())) {
    if (boxes.contains(processor)) diagram.boxes[boxes[processor]].is_in_outage = true;
  }
  const auto box_of = [&](const std::string& name) {
    const auto [entry, is_new] = boxes.try_emplace(name, boxes.size());
    if (is_new) diagram.boxes.push_back({name});
    return entry->second;
  };

  for (const admin::QueueStatus& status : admin::read_queues(flow)) {
    const QueueName& queue = status.queue->name;
    if (status.load.count == 0 || queue.kind == QueueName::Kind::transit) continue;
    if (queue.kind == QueueName::Kind::inbox || queue.kind == QueueName::Kind::parked) {
      const std::size_t index = box_of(queue.name);
      (queue.kind == QueueName::Kind::inbox ? diagram.boxes[index].inbox : diagram.boxes[index].parked) = status.load;
    } else if (const auto known = arrows.find(queue.name); known != arrows.end()) {
      std::optional<Load>& queued = diagram.arrows[known->second].queued;
      (queued ? *queued : queued.emplace()) += status.load;
      diagram.arrows[known->second].is_full |= status.is_full;
    } else {
      const std::string to = flow.processor_of(*status.queue);
      const std::string from = queue.name.substr(0, queue.name.rfind(" -> " + to));
      diagram.arrows.push_back(
          {.name = queue.name, .from = box_of(from), .to = box_of(to), .queued = status.load, .is_gone = true});
    }
  }
}

}  // namespace

command::ExitCode graph_command(const Request& request) {
  Diagram diagram;
  const bool has_file = !request.flow.path.empty();
  if (has_file) {
    const CheckedFlow checked = command::check_flow(request.flow, {.runs_scripts = false});
    command::print_problems(checked.problems);
    if (!checked.flow) return command::ExitCode::not_started;
    diagram = diagram_of(*checked.flow);
  }
  if (!has_file || request.data_directory) {
    const OpenedDirectory opened(request);
    if (!has_file) diagram = diagram_of(opened.flow.topology());
    add_depths(diagram, opened.flow);
  }
  request.print("{}", request.json              ? to_indented_text(diagram.json()) + "\n"
                      : request.format == "dot" ? diagram.dot()
                                                : diagram.mermaid());
  return command::ExitCode::fine;
}

void add_graph_command(command::Command sluice, const RequestOptions& options) {
  const command::Command graph = options.add_command(
      sluice, "graph", "Draw a flow file, or a data directory with its queue depths", graph_command);
  command::add_flow(graph, options.request().flow, false);
  graph.option("--format", options.request().format, "For Graphviz or for Mermaid")
      .one_of({"dot", "mermaid"})
      .show_default()
      .excludes("--json");
}

}  // namespace sluice::inspect
