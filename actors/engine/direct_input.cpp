#include <utility>

#include <sluice/actors/engine/direct_input.hpp>
#include <sluice/actors/engine/ports/input_listener.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::engine {
namespace {

/// How long notify() waits for a reload or a repair. That may itself be waiting for the task that calls notify().
constexpr Duration longest_wait_for_a_change = std::chrono::seconds(1);

/// Stores the content, and returns the transaction that queues the flowfiles.
transactions::Transaction transaction_for(FlowInstance& instance, const std::string& processor,
                                          const std::vector<Input>& inputs) {
  runtime::Runtime& runtime = instance.runtime();
  transactions::QueueState& inbox = runtime.queues.at(QueueName::Kind::inbox, processor);
  if (!inbox.actor) throw Error("'{}' is a source, and takes no input", processor);

  const std::vector<std::string> relationships{"in"};
  session::ProcessSession step(runtime.with_cluster_identity(
      {processor, relationships, runtime.environment, instance.input_content(), nullptr, runtime.logger}));
  for (const Input& input : inputs) send_input(input, step, {});
  instance.input_content().flush();

  transactions::Transaction transaction{.outcome = step.finish()};
  const Batch all = transaction.outcome.sent.front();
  for (std::size_t first = 0; first < all.size(); first += runtime::max_batch.count) {
    transaction.deliver(inbox, all.part(first, runtime::max_batch.count));
  }
  return transaction;
}

/// Throws Stopped after a stop, or else Outage unless the instance is usable. Call it under `state.mutex`.
void require_running(const EngineState& state, bool is_usable) {
  if (state.is_stopped) throw Stopped();
  if (!is_usable) throw Outage("the engine is not running: {}", state.down_reason);
}

}  // namespace

void send(EngineState& state, const std::string& processor, const std::vector<Input>& inputs) {
  const std::lock_guard command(state.command_mutex);
  const std::lock_guard lock(state.mutex);
  require_running(state, state.accepts_commands());
  const Node& node = state.flow.nodes[state.node_named(processor)];
  transactions::Transaction transaction = transaction_for(*state.instance, node.name, inputs);
  ++state.unsynced_inputs;
  transaction.on_committed = [&state] { --state.unsynced_inputs; };
  transaction.is_urgent = false;
  state.instance->runtime().submit(std::move(transaction));
}

void notify(EngineState& state, Notification notification) {
  if (trim(notification.signal.id).empty()) throw Error("a signal needs an identifier");
  if (!std::in_range<std::int32_t>(notification.delta)) throw Error("a signal's delta must fit in 32 bits");
  if (notification.counter.empty()) notification.counter = "default";
  notification.attributes.erase("uuid");

  const auto is_committed = std::make_shared<std::atomic<bool>>(false);
  std::uint64_t failed_before = 0;
  {
    const std::unique_lock command(state.command_mutex, longest_wait_for_a_change);
    if (!command) throw Outage("the signal was not stored, because the flow is being changed: send it again");
    const std::lock_guard lock(state.mutex);
    failed_before = state.failed_instances;
    // An instance that has already failed would never end the wait below.
    require_running(state, state.accepts_commands() && !state.has_failed);
    transactions::Transaction transaction{.on_committed = [&state, is_committed] {
      *is_committed = true;
      state.actors.wake_waiters();
    }};
    transaction.outcome.signal_updates.push_back(
        {.sum = std::move(notification), .term = state.membership ? state.membership->term() : Term{}});
    state.instance->runtime().submit(std::move(transaction), true);
  }
  state.actors.wait_until([&] { return *is_committed || state.failed_instances != failed_before; }, std::nullopt);
  if (!*is_committed) throw Outage("the signal may not have been stored: a commit failed, or the engine has stopped");
}

}  // namespace sluice::engine
