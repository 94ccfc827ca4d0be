#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/admin/recount.hpp>
#include <sluice/actors/admin/store_editor.hpp>
#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/cluster/transfer/load_balancer.hpp>
#include <sluice/actors/cluster/transfer/message_receiver.hpp>
#include <sluice/actors/cluster/transfer/message_sender.hpp>
#include <sluice/actors/engine/flow_instance.hpp>
#include <sluice/actors/processors/source_actor.hpp>
#include <sluice/actors/processors/step_actor.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice {

Troupe::Troupe(const Company& company, Processors processors, const ProcessorNames& stopped)
    : company_(company),
      topology_(Topology::of(company.flow, processors)),
      store_(company.options.data_directory, company.environment.files(), company.flow.settings),
      stage_(company.system, company.on_failed),
      runtime_{company.flow, topology_,      company.options, company.environment, company.journal,   store_,
               places_,      company.meters, stage_,          turnstiles_,         company.membership} {
  if (company.membership != nullptr) {
    company.membership->admit(
        store_, data_directory_identity(company.environment.files(), company.options.data_directory).value());
  } else {
    leave_cluster_behind(store_);
  }
  for (const std::string& loss : store_.losses()) runtime_.logger.error("{}", printable(loss));
  if (store_.needs_recount()) recount(store_, topology_);
  fit_store();
  std::uint64_t stored = 0;
  for (const auto& [name, place] : places_.all()) stored += place.count;
  if (stored > 0) runtime_.logger.info("going on with {} stored flowfiles", stored);

  supervisor_ = std::make_unique<Supervisor>(runtime_, company.on_settled, company.on_rested);
  sweeper_ = std::make_unique<Sweeper>(runtime_, [this] { note_freed(); });
  runtime_.supervisor = supervisor_->address();
  try {
    const auto hold = stage_.hold();
    cast(std::move(processors), stopped);
  } catch (...) {
    close();
    company.meters.detach();
    throw;
  }
  store_.content().on_garbage([this] { sweeper_->address().send_quietly(Sweeper::Sweep{}); });
}

Troupe::~Troupe() { close(); }

/// Fits what is stored to the flow, which may have been edited since it last ran.
void Troupe::fit_store() {
  {
    Editor editor(store_, topology_, runtime_.environment, runtime_.logger);
    editor.reorder_queues();
    for (const auto& [old_name, new_name] : company_.renamed) editor.hand_over(old_name, new_name);
  }
  if (Membership* membership = company_.membership) {
    membership->fit(runtime_, [&](const std::string& processor) { return processors_.contains(processor); });
  }
  places_.refit(topology_, store_);
  for (const auto& [name, place] : places_.all()) {
    if (!place.is_stranded() || place.count == 0) continue;
    runtime_.logger.warn("{} flowfiles are {}, which the flow no longer has. They are kept: see `sluice queue`",
                         place.count.load(), printable(name.where()));
  }
}

Turnstiles Troupe::new_turnstiles() {
  return {company_.flow, places_,
          [this](std::size_t node) { processor(node).address().send(ProcessorActor::Nudge{}); }};
}

void Troupe::cast(Processors processors, const ProcessorNames& stopped) {
  runtime_.shape = topology_.shape();
  runtime_.budget = Budget(runtime_.flow);
  runtime_.follows_splits = topology_.follows_splits();
  runtime_.meters.attach(runtime_.flow, places_, runtime_.environment.now());
  turnstiles_ = new_turnstiles();

  StagedChanges start;
  topology_.write(store_, start.changes);
  for (const auto& [processor, reason] : read_outages(store_)) {
    if (!processors_.contains(processor)) write_outage(start.changes, processor, {});
  }
  for (const auto& [processor, time] : read_last_turns(store_)) {
    const std::optional<std::size_t> node = runtime_.flow.find(processor);
    if (!node || !runtime_.flow.nodes[*node].every) write_last_turn(start.changes, processor, std::nullopt);
  }

  committer_ = std::make_unique<Committer>(runtime_);
  signal_store_ = std::make_unique<SignalStore>(runtime_);
  runtime_.committer = committer_->address();
  runtime_.signal_store = signal_store_->address();
  cast_cluster();
  supervisor_->forget_processors();
  for (std::size_t node = 0; node < processors.size(); ++node) {
    add_processor(node, std::move(processors[node]), stopped.contains(runtime_.flow.nodes[node].name));
  }
  add_queues();
  turnstiles_.update(std::nullopt);
  if (!start.changes.empty()) runtime_.submit({.tables = {std::move(start)}});
  resume();
}

void Troupe::add_processor(std::size_t node, std::unique_ptr<Processor> processor, bool is_stopped) {
  const Topology::Station& station = topology_.stations[node];
  const std::lock_guard lock(processors_mutex_);
  std::unique_ptr<ProcessorActor>& actor = processors_[station.name];
  if (actor) {
    actor->refit(node);
  } else {
    if (station.is_source)
      actor = std::make_unique<SourceActor>(runtime_, node, std::move(processor));
    else
      actor = std::make_unique<StepActor>(runtime_, node, std::move(processor));
    if (is_stopped != station.disabled) actor->address().send(ProcessorActor::SetRunning{!is_stopped});
  }
  by_node_.push_back(actor.get());
  supervisor_->add(*actor);
}

void Troupe::cast_cluster() {
  const std::vector<Connection>& connections = runtime_.flow.connections;
  runtime_.is_balanced.assign(connections.size(), false);
  if (company_.membership == nullptr) return;
  runtime_.standing = Standing::read(store_);
  for (std::size_t index = 0; index < connections.size(); ++index) {
    const Connection& connection = connections[index];
    runtime_.is_balanced[index] = Spread::is_wanted(connection, topology_.stations[connection.to]) ||
                                  places_.at(PlaceName::Kind::outbound, connection.name).count > 0;
  }
  balancer_ = std::make_unique<Balancer>(runtime_);
  dispatcher_ = std::make_unique<Dispatcher>(runtime_);
  receiver_ = std::make_unique<Receiver>(runtime_);
  runtime_.balancer = balancer_->address();
  runtime_.dispatcher = dispatcher_->address();
  runtime_.receiver = receiver_->address();
}

void Troupe::add_queues() {
  const Flow& flow = runtime_.flow;
  const auto open = [&](Place& place, QueueActor::Ends ends) {
    if (std::unique_ptr<QueueActor>& queue = queues_[&place]) {
      queue->refit(std::move(ends));
    } else {
      queue = std::make_unique<QueueActor>(runtime_, place, std::move(ends));
    }
  };
  const auto add = [&](Place& place, bool in_cycle, std::function<void(Load)> give_credit) {
    auto* consumer = dynamic_cast<StepActor*>(by_node_[*place.station]);
    if (consumer == nullptr) return;
    const auto lease = [to = consumer->step_address(), input = consumer->add_input(place, in_cycle)](
                           std::deque<Parcel> parcels) { to.send(StepActor::Leased{input, std::move(parcels)}); };
    open(place, {std::move(give_credit), lease, flow.nodes[*place.station].tasks, consumer->is_sink()});
  };
  // What a processor releases from its parking was in the cycle already, if there is one.
  for (const Node& node : flow.nodes) add(places_.at(PlaceName::Kind::inbox, node.name), true, {});
  for (std::size_t index = 0; index < flow.connections.size(); ++index) {
    const Connection& connection = flow.connections[index];
    const bool in_cycle = runtime_.shape.share_a_cycle(connection.from, connection.to);
    std::function<void(Load)> give_credit = [to = processor(connection.from).address(), index](Load load) {
      to.send(ProcessorActor::Credit{index, load});
    };
    if (const Address<Balancer> balancer = runtime_.balancer; runtime_.is_balanced[index]) {
      const auto lease = [balancer, lane = balancer_->add_lane(connection, in_cycle)](std::deque<Parcel> parcels) {
        balancer.send(Balancer::Leased{lane, std::move(parcels)});
      };
      open(runtime_.entry_of(index), {std::move(give_credit), lease});
      give_credit = [balancer](Load) { balancer.send(Balancer::Eased{}); };
    }
    add(places_.at(PlaceName::Kind::connection, connection.name), in_cycle, std::move(give_credit));
  }
}

std::optional<std::string> Troupe::urge_claiming_sources() {
  std::optional<std::string> one;
  const std::lock_guard lock(processors_mutex_);
  for (const auto& [name, actor] : processors_) {
    const auto* source = dynamic_cast<const SourceActor*>(actor.get());
    if (source == nullptr || !source->has_stored_claims()) continue;
    source->address().send(ProcessorActor::Nudge{});
    one = name;
  }
  return one;
}

void Troupe::note_freed() {
  const std::lock_guard lock(processors_mutex_);
  for (const auto& [name, actor] : processors_) {
    if (actor) actor->note_freed();
  }
}

void Troupe::describe(ProcessorStatistics& processor) {
  const std::lock_guard lock(processors_mutex_);
  const auto actor = processors_.find(processor.name);
  if (actor != processors_.end() && actor->second) actor->second->describe(processor);
}

void Troupe::pause(const ProcessorNames& leaving) {
  runtime_.is_paused = true;
  if (company_.membership != nullptr) company_.membership->detach(runtime_);
  for (const std::string& name : leaving) processors_.at(name)->interrupt();
  runtime_.supervisor.send(Stop{});
}

void Troupe::resume() {
  runtime_.is_paused = false;
  runtime_.supervisor.send(Start{});
  if (company_.membership == nullptr) return;
  company_.membership->attach(runtime_);
  runtime_.balancer.send(Start{});
  runtime_.dispatcher.send(Start{});
  runtime_.receiver.send(Start{});
}

bool Troupe::is_at_rest() const { return runtime_.stage.activity().is_idle() && committer_->is_through(); }

bool Troupe::has_tasks_left_behind() const {
  return std::ranges::any_of(lingering_, &ProcessorActor::has_calls_under_way) ||
         std::ranges::any_of(by_node_, &ProcessorActor::has_calls_under_way);
}

void Troupe::dismiss(const ProcessorNames& leaving) {
  std::erase_if(queues_, [&](const auto& queue) {
    const Place& place = *queue.first;
    return place.name.kind == PlaceName::Kind::outbound || leaving.contains(topology_.stations[*place.station].name);
  });
  by_node_.clear();
  for (const std::string& name : leaving) {
    std::unique_lock lock(processors_mutex_);
    std::unique_ptr<ProcessorActor> actor = std::move(processors_.extract(name).mapped());
    lock.unlock();
    if (!actor->has_abandoned_tasks()) continue;
    actor->retire();
    lingering_.push_back(std::move(actor));
  }
  committer_.reset();
  signal_store_.reset();
  balancer_.reset();
  dispatcher_.reset();
  receiver_.reset();
}

void Troupe::recast(Processors processors, const ProcessorNames& stopped) {
  if (store_.content().is_frozen()) throw Error("a repair could not be committed");
  topology_ = Topology::of(runtime_.flow, processors);
  fit_store();
  cast(std::move(processors), stopped);
}

void Troupe::begin_closing(std::function<void()> on_closed) {
  if (company_.membership != nullptr) company_.membership->detach(runtime_);
  store_.content().on_garbage({});
  stage_.begin_closing(std::move(on_closed));
  runtime_.stop.request_stop();
}

void Troupe::close() {
  begin_closing();
  stage_.close();
}

}  // namespace sluice
