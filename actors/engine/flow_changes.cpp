#include <algorithm>
#include <iterator>

#include <sluice/actors/engine/flow_changes.hpp>
#include <sluice/actors/engine/pause_guard.hpp>
#include <sluice/actors/engine/processor_factory.hpp>
#include <sluice/flows/session/processor_profile.hpp>

namespace sluice::engine {
namespace {

constexpr auto restarting_message = "nothing was changed, because the engine is restarting: try again in a moment";

ProcessorNames names_where(const Flow& flow, const std::function<bool(const Node&)>& is_picked) {
  ProcessorNames names;
  for (const Node& node : flow.nodes) {
    if (is_picked(node)) names.insert(node.name);
  }
  return names;
}

ProcessorNames names_in(const Flow& flow) {
  return names_where(flow, [](const Node&) { return true; });
}

/// The store reads the flow's settings only when it is opened, so new settings need a new instance.
void reopen_with(EngineState& state, EngineSupervisor& supervisor, Flow next) {
  {
    const std::shared_ptr<FlowInstance> running = state.ready_instance();
    const PauseGuard pause(state, running, names_in(state.flow));
    if (running->has_tasks_left_behind()) {
      throw Outage("nothing was changed: new settings need the store closed, and a terminated task still has it open");
    }
    const std::lock_guard lock(state.mutex);
    supervisor.begin_reopening();
    state.adopt(std::move(next));
  }
  state.actors.wait_until([&] { return !state.is_reopening || state.is_stopping; }, PauseGuard::longest_wait);
}

/// Leaves the services of both flows started.
Reloaded switch_to(EngineState& state, EngineSupervisor& supervisor, Flow next) {
  check_reloadable(next.settings, state.flow.settings);
  check_services(next, &state.flow, state.context.environment);
  Processors processors = make_processors(next);
  const ProcessorNames before = names_in(state.flow);
  const ProcessorNames after = names_in(next);
  const bool reopens = next.settings != state.flow.settings;

  std::shared_ptr<FlowInstance> running;
  {
    const std::lock_guard lock(state.mutex);
    running = state.instance;
    if (running && state.is_instance_stale) throw Outage(restarting_message);
  }
  const ProcessorNames to_stop =
      running && !reopens ? processors_to_stop(next, processors, running->runtime()) : before;
  Reloaded reloaded;
  std::ranges::set_difference(after, before, std::back_inserter(reloaded.added));
  std::ranges::set_difference(before, after, std::back_inserter(reloaded.removed));
  std::ranges::set_intersection(to_stop, after, std::back_inserter(reloaded.restarted));

  // A new listener may want the port of one that stops, so it can be checked only after that.
  const bool frees_ports = running && std::ranges::any_of(to_stop, [&](const std::string& name) {
                             return running->processor(state.node_named(name)).profile().is_listener;
                           });
  std::vector<std::size_t> to_check_later;
  for (std::size_t node = 0; node < processors.size(); ++node) {
    if (before.contains(next.nodes[node].name) && !to_stop.contains(next.nodes[node].name)) continue;
    if (frees_ports && session::profile_of(*processors[node]).is_listener) {
      to_check_later.push_back(node);
    } else {
      check_processor(next.nodes[node], *processors[node], state.context);
    }
  }

  state.services.start(next);

  if (!running) {
    // The engine is waiting to restart after a failure, which the new settings may cure.
    const std::lock_guard lock(state.mutex);
    if (state.instance) throw Outage(restarting_message);
    state.adopt(std::move(next));
    return reloaded;
  }
  if (!reopens || frees_ports) {
    PauseGuard pause(state, running, to_stop);
    pause.stop_processors();
    for (const std::size_t node : to_check_later) check_processor(next.nodes[node], *processors[node], state.context);
    if (!reopens) {
      pause.continue_with(std::move(next), std::move(processors));
      return reloaded;
    }
  }
  running.reset();
  reopen_with(state, supervisor, std::move(next));
  return reloaded;
}

}  // namespace

Reloaded reload(EngineState& state, EngineSupervisor& supervisor, Flow next) {
  const std::lock_guard command(state.command_mutex);
  // PauseGuard checks this too, but an engine that stopped between a failure and its restart has nothing to pause.
  if (state.is_stopping) throw Outage("the engine is stopping");
  try {
    Reloaded reloaded = switch_to(state, supervisor, std::move(next));
    state.stop_unused_services();
    return reloaded;
  } catch (...) {
    state.stop_unused_services();
    throw;
  }
}

void restart_processors(EngineState& state, const std::function<bool(const Node&)>& restarts,
                        const std::function<void()>& while_paused) {
  const std::lock_guard command(state.command_mutex);
  PauseGuard pause(state, state.ready_instance(), names_where(state.flow, restarts));
  pause.stop_processors();
  const std::lock_guard lock(state.mutex);
  while_paused();
}

std::shared_ptr<store::Store> store_to_repair(EngineState& state, std::string_view processor) {
  struct Repair {
    std::unique_lock<std::timed_mutex> command;
    std::optional<PauseGuard> pause;
  };
  const auto repair = std::make_shared<Repair>();
  repair->command = std::unique_lock(state.command_mutex);
  const std::shared_ptr<FlowInstance> running = state.ready_instance();
  // A repair may queue flowfiles for a `primary_only` processor. Its restart sends them on to the primary node.
  const bool is_primary_elsewhere = state.membership && state.membership->led_term().number == 0;
  const auto restarts = [&](const Node& node) {
    return node.name == processor || (is_primary_elsewhere && node.primary_only);
  };
  repair->pause.emplace(state, running, names_where(state.flow, restarts)).stop_processors();
  return {repair, &running->runtime().store};
}

}  // namespace sluice::engine
