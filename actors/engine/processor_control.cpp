#include <algorithm>

#include <sluice/actors/engine/processor_control.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::engine {
namespace {

using processors::ProcessorActor;

bool has_queued_input(const runtime::Runtime& runtime, std::size_t node) {
  return std::ranges::any_of(runtime.queues.all(), [&](const auto& named) {
    const transactions::QueueState& queue = named.second;
    return queue.processor == node && queue.actor && queue.count > 0;
  });
}

}  // namespace

void set_running(EngineState& state, std::string_view processor, bool running) {
  const std::lock_guard command(state.command_mutex);
  const std::lock_guard lock(state.mutex);
  const std::size_t node = state.node_named(processor);
  if (running) state.stopped_processors.erase(std::string(processor));
  if (!running) state.stopped_processors.emplace(processor);
  if (state.accepts_commands()) state.instance->processor(node).address().send(ProcessorActor::SetRunning{running});
}

void run_once(EngineState& state, std::string_view processor) {
  const std::lock_guard command(state.command_mutex);
  const std::shared_ptr<FlowInstance> running = state.ready_instance();
  const std::size_t node = state.node_named(processor);
  if (!state.stopped_processors.contains(processor)) throw Error("{} is running: stop it first", quote(processor));
  const ProcessorActor& actor = running->processor(node);
  if (actor.profile().is_listener) throw Error("{} listens, so it cannot run once: start it", quote(processor));
  if (!actor.profile().is_source && !has_queued_input(running->runtime(), node)) {
    throw Error("nothing is queued for {}", quote(processor));
  }
  actor.address().send(ProcessorActor::RunOnce{});
}

void terminate(EngineState& state, std::string_view processor) {
  const std::lock_guard command(state.command_mutex);
  const std::lock_guard lock(state.mutex);
  const std::size_t node = state.node_named(processor);
  state.stopped_processors.emplace(processor);
  if (!state.accepts_commands()) return;
  ProcessorActor& actor = state.instance->processor(node);
  actor.interrupt();
  actor.address().send(ProcessorActor::Terminate{});
}

}  // namespace sluice::engine
