#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/admin/recount.hpp>
#include <sluice/actors/admin/store_editor.hpp>
#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/engine/flow_instance.hpp>
#include <sluice/actors/processors/source_actor.hpp>
#include <sluice/actors/processors/step_actor.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/session/service_uses.hpp>

namespace sluice::engine {

FlowInstance::FlowInstance(const EngineContext& context, Processors processors, const ProcessorNames& stopped)
    : context_(context),
      topology_(store::Topology::of(context.flow, processors)),
      store_(context.options.data_directory, context.environment.files(), context.flow.settings),
      actors_(context.system, context.on_failed),
      runtime_{context.flow,
               topology_,
               context.options.sources,
               context.options.fails_if_unreachable,
               context.environment,
               context.bulletin_log,
               store_,
               queue_states_,
               context.metrics,
               actors_,
               concurrency_gate_,
               context.membership} {
  if (context.membership != nullptr) {
    context.membership->join(
        store_, store::data_directory_identity(context.environment.files(), context.options.data_directory).value());
  } else {
    cluster::clear_former_membership(store_);
  }
  for (const std::string& loss : store_.quarantine_messages()) runtime_.logger.error("{}", printable(loss));
  if (store_.needs_recount()) admin::recount(store_, topology_);
  adapt_store();
  std::uint64_t stored = 0;
  for (const auto& [name, state] : queue_states_.all()) stored += state.count;
  if (stored > 0) runtime_.logger.info("resuming with {} stored flowfiles", stored);

  idle_detector_ = std::make_unique<IdleDetector>(runtime_, context.on_settled, context.on_paused);
  sweeper_ = std::make_unique<ContentSweeper>(runtime_, [this] { announce_free_space(); });
  if (context.membership != nullptr)
    transfer_ = std::make_unique<cluster::TransferActors>(runtime_, *context.membership);
  try {
    const auto suspension = actors_.suspend_all();
    spawn(std::move(processors), stopped);
  } catch (...) {
    close();
    context.metrics.detach();
    throw;
  }
  store_.content().on_garbage([this] { sweeper_->address().send_uncounted(ContentSweeper::Sweep{}); });
}

FlowInstance::~FlowInstance() { close(); }

/// Adapts what is stored to the flow, which may have been edited since it last ran.
void FlowInstance::adapt_store() {
  {
    admin::StoreEditor editor(store_, topology_, runtime_.environment, runtime_.logger);
    editor.reorder_queues();
    for (const auto& [old_name, new_name] : context_.renamed) editor.move_connection(old_name, new_name);
  }
  if (cluster::Membership* membership = context_.membership) {
    membership->reconcile(runtime_, [&](const std::string& processor) { return processors_.contains(processor); });
  }
  queue_states_.reload(topology_, store_);
  for (const auto& [name, state] : queue_states_.all()) {
    if (!state.is_stranded() || state.count == 0) continue;
    runtime_.logger.warn("{} flowfiles are {}, which the flow no longer has. They are kept: see `sluice queue`",
                         state.count.load(), printable(name.where()));
  }
}

commit::GroupConcurrencyGate FlowInstance::make_concurrency_gate() {
  return {context_.flow, queue_states_,
          [this](std::size_t node) { processor(node).address().send(processors::ProcessorActor::Wake{}); }};
}

void FlowInstance::spawn(Processors processors, const ProcessorNames& stopped) {
  runtime_.shape = topology_.shape();
  runtime_.budget = runtime::MemoryBudget(runtime_.flow);
  runtime_.follows_splits = topology_.follows_splits();
  runtime_.metrics.attach(runtime_.flow, queue_states_, runtime_.environment.now());
  concurrency_gate_ = make_concurrency_gate();

  store::StagedChanges start;
  topology_.write(store_, start.changes);
  for (const auto& [processor, reason] : store::read_outages(store_)) {
    if (!processors_.contains(processor)) store::write_outage(start.changes, processor, {});
  }
  for (const auto& [processor, time] : store::read_last_scheduled_runs(store_)) {
    const std::optional<std::size_t> node = runtime_.flow.find(processor);
    if (!node || !runtime_.flow.nodes[*node].every)
      store::write_last_scheduled_run(start.changes, processor, std::nullopt);
  }

  spawn_committer_and_signal_store();
  runtime_.is_balanced.assign(runtime_.flow.connections.size(), false);
  if (transfer_) transfer_->spawn();
  idle_detector_->forget_processors();
  for (std::size_t node = 0; node < processors.size(); ++node) {
    add_processor(node, std::move(processors[node]), stopped.contains(runtime_.flow.nodes[node].name));
  }
  add_queues();
  concurrency_gate_.update(std::nullopt);
  if (!start.changes.empty()) {
    is_topology_stored_ = false;
    runtime_.submit(
        {.tables = {std::move(start)}, .on_committed = [this] { is_topology_stored_ = true; }, .is_urgent = false});
  }
  resume();
}

void FlowInstance::add_processor(std::size_t node, std::unique_ptr<Processor> processor, bool is_stopped) {
  const store::Topology::ProcessorInfo& info = topology_.processors[node];
  const std::lock_guard lock(processors_mutex_);
  std::unique_ptr<processors::ProcessorActor>& actor = processors_[info.name];
  if (actor) {
    actor->rebind(node);
  } else {
    if (info.is_source)
      actor = std::make_unique<processors::SourceActor>(runtime_, node, std::move(processor));
    else
      actor = std::make_unique<processors::StepActor>(runtime_, node, std::move(processor));
    if (is_stopped != info.disabled) actor->address().send(processors::ProcessorActor::SetRunning{!is_stopped});
  }
  by_node_.push_back(actor.get());
  idle_detector_->add(*actor);
}

void FlowInstance::spawn_committer_and_signal_store() {
  committer_ = std::make_unique<commit::Committer>(commit::Committer::Context{
      .flow = runtime_.flow,
      .topology = topology_,
      .store = store_,
      .environment = runtime_.environment,
      .actors = actors_,
      .metrics = runtime_.metrics,
      .concurrency_gate = concurrency_gate_,
      .logger = runtime_.logger,
      .troubles = runtime_.troubles,
      .committed_sequence = runtime_.committed_sequence,
      .max_pending_bytes = runtime_.budget.pending_bytes,
      .observer = context_.options.observer,
      .on_outbound_committed = [this](const auto& messages) { transfer_->on_committed(messages); },
  });
  runtime_.committer = committer_->address();
  signal_store_ = std::make_unique<signals::SignalStore>(signals::SignalStore::Context{
      .store = store_,
      .topology = topology_,
      .queues = queue_states_,
      .signal_retention = runtime_.flow.settings.signal_retention,
      .environment = runtime_.environment,
      .actors = actors_,
      .logger = runtime_.logger,
      .committer = runtime_.committer,
      .is_pausing_or_stopping = [this] { return runtime_.is_pausing_or_stopping(); },
  });
  runtime_.signal_store = signal_store_->address();
  runtime_.counts_descendants = signal_store_->counts_descendants();
}

void FlowInstance::add_queues() {
  const Flow& flow = runtime_.flow;
  const auto open = [&](transactions::QueueState& state, queues::QueueActor::Endpoints endpoints) {
    if (std::unique_ptr<queues::QueueActor>& queue = queues_[&state]) {
      queue->reconfigure(std::move(endpoints));
    } else {
      queue = std::make_unique<queues::QueueActor>(runtime_, state, std::move(endpoints));
    }
  };
  const auto add = [&](transactions::QueueState& state, bool in_cycle,
                       std::function<void(Load)> give_credit) -> std::optional<std::size_t> {
    auto* consumer = by_node_[*state.processor]->as_step_actor();
    if (consumer == nullptr) return std::nullopt;
    const std::size_t input = consumer->add_input(state, in_cycle);
    const auto lease = [to = consumer->step_address(), input](std::deque<store::QueueEntry> entries) {
      to.send(processors::StepActor::Leased{input, std::move(entries)});
    };
    open(state, {std::move(give_credit), lease, flow.nodes[*state.processor].tasks, consumer->writes_outside()});
    return input;
  };
  // Flowfiles that a processor releases from parking were already in its cycle, if it has one.
  for (const Node& node : flow.nodes) add(queue_states_.at(QueueName::Kind::inbox, node.name), true, {});
  for (std::size_t index = 0; index < flow.connections.size(); ++index) {
    const Connection& connection = flow.connections[index];
    const bool in_cycle = runtime_.shape.share_a_cycle(connection.from, connection.to);
    std::function<void(Load)> give_credit = [to = processor(connection.from).address(), index](Load load) {
      to.send(processors::ProcessorActor::Credit{index, load});
    };
    if (runtime_.is_balanced[index]) {
      cluster::TransferActors::Lane lane = transfer_->add_lane(connection, in_cycle);
      open(runtime_.producer_queue_of(index), {std::move(give_credit), std::move(lane.lease)});
      give_credit = std::move(lane.give_credit);
    }
    const auto input =
        add(queue_states_.at(QueueName::Kind::connection, connection.name), in_cycle, std::move(give_credit));
    processors::StepActor* producer = processor(connection.from).as_step_actor();
    if (producer != nullptr && input) producer->add_consumer(index, *processor(connection.to).as_step_actor(), *input);
  }
}

std::optional<std::string> FlowInstance::wake_claiming_sources() {
  std::optional<std::string> one;
  const std::lock_guard lock(processors_mutex_);
  for (const auto& [name, actor] : processors_) {
    if (!actor || !actor->has_stored_claims()) continue;
    actor->address().send(processors::ProcessorActor::Wake{});
    one = name;
  }
  return one;
}

void FlowInstance::announce_free_space() {
  const std::lock_guard lock(processors_mutex_);
  for (const auto& [name, actor] : processors_) {
    if (actor) actor->note_freed();
  }
}

void FlowInstance::describe(ProcessorStatistics& processor) {
  const std::lock_guard lock(processors_mutex_);
  const auto actor = processors_.find(processor.name);
  if (actor != processors_.end() && actor->second) actor->second->describe(processor);
}

void FlowInstance::pause(const ProcessorNames& to_stop) {
  runtime_.is_paused = true;
  if (transfer_) transfer_->detach();
  for (const std::string& name : to_stop) processors_.at(name)->interrupt();
  idle_detector().send(host::Stop{});
}

void FlowInstance::resume() {
  runtime_.is_paused = false;
  idle_detector().send(host::Start{});
  if (transfer_) transfer_->start();
}

void FlowInstance::request_stop() {
  runtime_.stop.request_stop();
  if (transfer_) transfer_->detach();
  idle_detector().send(host::Stop{});
}

bool FlowInstance::is_quiescent() const { return runtime_.actors.activity().is_idle() && committer_->is_all_synced(); }

bool FlowInstance::has_tasks_left_behind() const {
  return std::ranges::any_of(abandoned_, &processors::ProcessorActor::has_calls_under_way) ||
         std::ranges::any_of(by_node_, &processors::ProcessorActor::has_calls_under_way);
}

bool FlowInstance::has_task_left_behind_on(const Service& service) const {
  return std::ranges::any_of(abandoned_, [&](const auto& actor) {
    return actor->has_calls_under_way() && session::refers_to(actor->definition(), service);
  });
}

void FlowInstance::stop_processors(const ProcessorNames& to_stop) {
  SLUICE_ASSERT(committer_->is_all_synced());  // or the next committer would start from an older state
  std::erase_if(queues_, [&](const auto& queue) {
    const transactions::QueueState& state = *queue.first;
    return state.name.kind == QueueName::Kind::outbound ||
           to_stop.contains(topology_.processors[*state.processor].name);
  });
  by_node_.clear();
  for (const std::string& name : to_stop) {
    std::unique_lock lock(processors_mutex_);
    std::unique_ptr<processors::ProcessorActor> actor = std::move(processors_.extract(name).mapped());
    lock.unlock();
    if (!actor->has_abandoned_tasks()) continue;
    actor->close_mailbox();
    abandoned_.push_back(std::move(actor));
  }
  committer_.reset();
  signal_store_.reset();
  if (transfer_) transfer_->destroy();
}

void FlowInstance::respawn(Processors processors, const ProcessorNames& stopped) {
  if (store_.content().is_frozen()) throw Error("a repair could not be committed");
  topology_ = store::Topology::of(runtime_.flow, processors);
  adapt_store();
  spawn(std::move(processors), stopped);
}

void FlowInstance::begin_closing(std::function<void()> on_closed) {
  if (transfer_) transfer_->detach();
  store_.content().on_garbage({});
  actors_.begin_closing(std::move(on_closed));
  runtime_.stop.request_stop();
}

void FlowInstance::close() {
  begin_closing();
  actors_.close();
}

}  // namespace sluice::engine
