#include <map>

#include <sluice/actors/engine/engine_state.hpp>
#include <sluice/storage/store/data_directory.hpp>

namespace sluice::engine {

EngineState::EngineState(Flow first_flow, const EngineOptions& options, Environment& environment,
                         metrics::BulletinLog& bulletin_log)
    : flow(std::move(first_flow)),
      system(options.actor_system, options.simulation, flow.settings.threads),
      context{flow, renamed, options, environment, bulletin_log, metrics, system} {
  for (const Node& node : flow.nodes) {
    if (node.disabled) stopped_processors.insert(node.name);
  }
}

std::shared_ptr<FlowInstance> EngineState::open_instance() {
  const std::lock_guard lock(mutex);
  if (!instance) throw Outage("the engine is not running: {}", down_reason);
  return instance;
}

std::shared_ptr<FlowInstance> EngineState::ready_instance() {
  std::shared_ptr<FlowInstance> running = open_instance();
  if (is_instance_stale) throw Outage("the engine is restarting: try again in a moment");
  return running;
}

std::shared_ptr<store::Store> EngineState::open_store() {
  const std::shared_ptr<FlowInstance> running = open_instance();
  return {running, &running->runtime().store};
}

std::size_t EngineState::node_named(std::string_view name) const {
  const std::optional<std::size_t> node = flow.find(name);
  if (!node) throw Error("the flow has no processor named '{}'", name);
  return *node;
}

void EngineState::adopt(Flow next) {
  // A processor that was stopped or started by hand stays so, unless its `disabled` has changed.
  std::map<std::string_view, bool> was_disabled;
  for (const Node& node : flow.nodes) was_disabled.emplace(node.name, node.disabled);
  ProcessorNames stopped;
  for (const Node& node : next.nodes) {
    const auto old = was_disabled.find(node.name);
    const bool is_same = old != was_disabled.end() && old->second == node.disabled;
    if (is_same ? stopped_processors.contains(node.name) : node.disabled) stopped.insert(node.name);
  }
  stopped_processors = std::move(stopped);
  renamed = renamed_queues(flow, next);
  flow = std::move(next);
}

void EngineState::stop_unused_services() {
  services.stop_unused(flow, [this](const Service& service) {
    const std::lock_guard lock(mutex);
    return instance && instance->has_task_left_behind_on(service);
  });
}

void EngineState::check_data_directory() const {
  const std::string& directory = context.options.data_directory;
  if (store::data_directory_identity(context.environment.files(), directory) != directory_identity) {
    throw Error("the data directory {} has gone, or is another now: put it back", directory);
  }
}

}  // namespace sluice::engine
