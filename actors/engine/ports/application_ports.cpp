#include <algorithm>

#include <sluice/actors/engine/ports/application_ports.hpp>
#include <sluice/actors/engine/ports/input_listener.hpp>
#include <sluice/actors/engine/ports/output_sink.hpp>
#include <sluice/actors/runtime/memory_budget.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::engine {
namespace {

/// Each handover that may be unanswered has a thread.
constexpr std::size_t max_handovers = 1024;

const FlowPort& port_named(const Flow& flow, const std::vector<FlowPort>& ports, std::string_view key,
                           std::string_view name) {
  Names names;
  for (const FlowPort& port : ports) {
    if (names.emplace_back(flow.nodes[port.node].name) == name) return port;
  }
  throw Error("{} is not one of the flow's \"{}\"; {}", quote(name), key,
              names.empty() ? "it has none" : suggest(name, names));
}

Load smallest_queue_from(const Flow& flow, std::size_t node) {
  Load limit = runtime::max_batch;
  for (const Connection& connection : flow.connections) {
    if (connection.from != node) continue;
    if (connection.max_count > 0) limit.count = std::min(limit.count, connection.max_count);
    if (connection.max_size.bytes > 0) limit.bytes = std::min(limit.bytes, connection.max_size.bytes);
  }
  return limit;
}

void replace_type(Node& node, Spec spec) { node.setup = Setup(std::make_shared<Spec>(std::move(spec)), {}, {}); }

}  // namespace

ApplicationPorts::ApplicationPorts(Engine& engine, const EngineOptions& options) : engine_(engine), options_(options) {
  if (!options.inputs.empty() && options.sources != Sources::run) {
    throw Error("an input port is a source, so it needs Sources::run");
  }
  for (const std::string& name : options.inputs) inputs_.emplace(name, BufferedPort{std::make_shared<InputBuffer>()});
  for (const OutputPort& port : options.outputs) {
    const std::string what = "output " + quote(port.name);
    if (std::ranges::count(options.outputs, port.name, &OutputPort::name) > 1) {
      throw Error("{} is in the options twice; keep one", what);
    }
    if (!port.take) throw Error("{} needs a function to take its flowfiles", what);
    if (port.max_flowfiles == 0) throw Error("{}: max_flowfiles must be at least 1", what);
    if (port.max_handovers == 0 || port.max_handovers > max_handovers) {
      throw Error("{}: max_handovers must be from 1 to {}", what, max_handovers);
    }
  }
}

Flow ApplicationPorts::bind(Flow flow) {
  for (const auto& [name, input] : inputs_) {
    const std::size_t node = port_named(flow, flow.inputs, "inputs", name).node;
    for (const ExclusiveGroup& group : flow.exclusive_groups) {
      if (std::ranges::count(group.inputs, node) == 0) continue;
      throw Error(R"(input {} cannot be fed while the flow itself has a "concurrency"; give that to a group inside it)",
                  quote(name));
    }
    replace_type(flow.nodes[node], input_listener_spec(input.buffer));
    input.buffer->set_limit(smallest_queue_from(flow, node));
  }
  for (const OutputPort& output : options_.outputs) {
    const FlowPort& port = port_named(flow, flow.outputs, "outputs", output.name);
    Node& node = flow.nodes[port.node];
    replace_type(node, output_sink_spec(engine_, output));
    node.disabled = port.disabled;
    node.tasks = output.max_handovers;
    // A handover that waits for its answer must not keep a source or another sink from working.
    flow.settings.blocking_tasks += output.max_handovers;
  }
  return flow;
}

InputPort& ApplicationPorts::input(std::string_view name) {
  const auto found = inputs_.find(name);
  if (found == inputs_.end()) throw Error("to send to the input {}, name it in EngineOptions::inputs", quote(name));
  return found->second.port;
}

void ApplicationPorts::stop_accepting(Duration grace) {
  for (const auto& [name, input] : inputs_) input.buffer->stop_accepting(grace);
}

std::size_t ApplicationPorts::close() {
  std::size_t failed = 0;
  for (const auto& [name, input] : inputs_) failed += input.buffer->close();
  return failed;
}

}  // namespace sluice::engine
