// The part of StepActor that asks the queues for input, and chooses what runs next.

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>

#include <spdlog/logger.h>

#include <sluice/actors/processors/step_actor.hpp>
#include <sluice/actors/queues/queue_actor.hpp>
#include <sluice/flows/sdk/failure_names.hpp>
#include <sluice/storage/store/sink_keys.hpp>

namespace sluice::processors {

StepActor::StepActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor)
    : ProcessorActor(runtime, node, std::move(processor)),
      self_(*this, mailbox_),
      driver_(make_driver(*processor_, [self = self_] { self.send(AfterCommitDone{}); })),
      permit_(runtime.concurrency_gate.permit_of(node)),
      takes_one_flowfile_(runtime.concurrency_gate.takes_one_flowfile(node)),
      tasks_(profile_.keeps_state ? 1 : node_.tasks),
      disk_(runtime, node, mailbox_,
            {[this] { work(); }, [this](const std::string& reason) { report_lack_of_room(reason); }}) {
  // The shared state is locked for a whole run, so all its other users would wait for the server too.
  if (may_block() && profile_.shares_state) {
    throw Error("{}: a processor with an outside_access() cannot use the shared state", node_.name);
  }
  driver_->load(runtime.store, node_.name, node_.setup.spec().type);
  for (std::size_t task = 0; task < tasks_.size(); ++task) tasks_[task] = new_task(task);
  if (!node_.retry.relationships.empty()) {
    for (const Route& route : node_.routes) {
      retried_.push_back(static_cast<char>(std::ranges::count(node_.retry.relationships, route.relationship) > 0));
    }
  }
  read_routes();
  if (profile_.is_sink) {
    if (const auto stored = runtime.store.get(store::checkpoint_key(node_.name)))
      driver_->restore_checkpoint(stored->bytes);
  }
}

void StepActor::read_routes() {
  std::vector<bool> dead_ends;
  routes_failure_ = false;
  for (const Route& route : runtime_.flow.nodes[index_].routes) {
    dead_ends.push_back(route.disposition == Disposition::dead_letter);
    routes_failure_ = routes_failure_ || (is_named_failure(route.relationship) && !dead_ends.back());
  }
  if (may_block() || !retried_.empty()) dead_ends_ = std::make_shared<std::vector<bool>>(std::move(dead_ends));
}

void StepActor::store_checkpoint() {
  std::optional<std::string> checkpoint = driver_->changed_checkpoint();
  if (!checkpoint) return;
  transactions::Transaction transaction;
  transaction.tables.emplace_back().changes[store::checkpoint_key(node_.name)] = StoredValue{*std::move(checkpoint)};
  submit(std::move(transaction));
}

std::size_t StepActor::add_input(transactions::QueueState& queue, bool in_cycle) {
  const auto index = static_cast<std::size_t>(std::ranges::find(inputs_, &queue, &Input::queue) - inputs_.begin());
  if (index == inputs_.size()) {
    const std::lock_guard lock(inputs_mutex_);
    inputs_.push_back({&queue, in_cycle, !queue.prioritizers.empty() || queue.expire_after});
  }
  inputs_[index].in_cycle = in_cycle;
  inputs_[index].credited = {};  // after a change of the flow, the producer counts its credit anew
  driver_->add_input(queue);
  return index;
}

void StepActor::describe(ProcessorStatistics& statistics) {
  // Flowfiles that wait for a retry may expire, be purged or be moved without any run seeing them.
  if (const std::lock_guard lock(inputs_mutex_);
      std::ranges::all_of(inputs_, [](const Input& input) { return input.queue->count == 0; })) {
    troubles_.clear(Lease::retry_subject);
    if (profile_.is_triggered) troubles_.clear(Lease::stall_subject);
  }
  ProcessorActor::describe(statistics);
}

void StepActor::rebind(std::size_t node) {
  ProcessorActor::rebind(node);
  permit_ = runtime_.concurrency_gate.permit_of(node);
  takes_one_flowfile_ = runtime_.concurrency_gate.takes_one_flowfile(node);
  announced_running_.reset();
  consumers_.clear();
  read_routes();
  disk_.rebind(node);
}

void StepActor::on(host::Stalled) {
  driver_->refund_credit();
  sharing_.close_writers();  // there may be no next run until their files are freed
  disk_.on(host::Stalled{});
}

void StepActor::report_lack_of_room(const std::string& reason) {
  constexpr auto subject = "room on the disk";
  if (reason.empty()) {
    troubles_.clear(subject);
    return logger_->info("{}: has room again", node_.name);
  }
  const std::string cause = fmt::format("{}: {}", std::generic_category().message(ENOSPC), reason);
  session::report_and_log(&troubles_, *logger_, node_.name, subject, cause);
}

void StepActor::on(AfterCommitDone) {
  driver_->request_tending();
  work();
}

void StepActor::on(Leased leased) {
  Input& input = inputs_[leased.input];
  input.leases.emplace_back(*input.queue, std::move(leased.entries));
  if (lease_target_) {
    if (lease_target_->outgrows_queues) input.leased += input.leases.back().load_left();
    if (!input.lingers_until) input.lingers_until = runtime_.environment.now() + lease_target_->linger;
    join_leases(input);
  }
  work();
}

void StepActor::on(host::WakeupTimer::Fired fired) {
  timer_.on(fired);
  work();
}

void StepActor::work() {
  if (is_active()) store_checkpoint();
  if (profile_.is_triggered && !runtime_.is_pausing_or_stopping()) is_enabled() ? release_held() : stop_idle_tasks();
  if (is_terminated_ && is_enabled()) is_terminated_ = false;
  if (is_terminated_) drop_jobs();
  if (driver_->remembers_input()) forget_input_if_gone();
  if (lease_target_) end_overdue_lingering();
  if (announced_running_ != is_active()) {
    announced_running_ = is_active();
    for (const Input& input : inputs_)
      input.queue->actor.send(queues::QueueActor::ConsumerRunning{*announced_running_});
  }
  for (auto& [input, lease] : disk_.begin_round()) {
    inputs_[input].leases.push_front(std::move(lease));
    ++inputs_[input].claimed;
  }
  // One run for each task is enough here. Every run leads to a message, at least the committer's, which calls this
  // again.
  bool has_work = true;
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    if (is_running_once() && std::ranges::any_of(tasks_, &Task::is_busy)) break;
    if (!tasks_[task].is_busy() && may_run() && (has_work || tasks_[task].interrupted)) has_work = start_next(task);
  }
  for (Input& input : inputs_) {
    claim(input);
    if (may_outgrow(input)) advance_credit(input);
  }
  disk_.end_round();
  if (lease_target_) await_lingering();

  const std::optional<TimePoint> refund_at = driver_->refund_at();
  if (!refund_at) return;
  const TimePoint now = runtime_.environment.now();
  *refund_at <= now ? driver_->refund_credit() : timer_.set(self_, refund_at, now);
}

Load StepActor::room_for(const Input& input) {
  // In a cycle the throttle decides by what is queued, and the queues know nothing yet of runs that are not accepted.
  if (input.in_cycle && !is_all_accepted() && runtime_.store.budget().is_tight()) return {};
  return disk_.limit(room_in_outputs(input.in_cycle), *input.queue, input.in_cycle);
}

Load StepActor::room_in_outputs(bool in_cycle) const {
  if (is_draining()) return runtime::max_batch;
  if (profile_.picks_by_room) {
    const std::vector<std::uint64_t> rooms = outputs_->room_by_relationship(in_cycle);
    return {std::ranges::max(rooms), runtime::max_batch.bytes};
  }
  std::uint64_t reserved = 0;
  for (const Task& task : tasks_) reserved += task.reserved;
  return outputs_->room(in_cycle, reserved);
}

std::size_t StepActor::flowfile_limit(const Input& input) {
  if (takes_one_flowfile_ || (is_running_once() && !profile_.is_triggered) || !may_begin(input)) return 1;
  return has_schedule() ? profile_.flowfiles_per_turn : std::numeric_limits<std::size_t>::max();
}

/// Flowfiles in the inbox cannot be sent to the primary, so even a `primary_only` processor takes them.
bool StepActor::may_begin(const Input& input) {
  // A drain leaves the input here until the flowfiles of every receipt are routed.
  if (is_draining() && driver_->remembers_input()) return true;
  return input.queue->connection != nullptr ? ProcessorActor::may_begin() : !is_draining();
}

void StepActor::claim(Input& input) {
  if (!input.forbids_prefetch || (is_active() && lingers(input))) {
    // One more than can run, so that the next lease is here when a run ends. For that to grow, another must come.
    const bool grows = may_outgrow(input) && !input.leases.empty() && !is_full(input, input.leases.back());
    const std::size_t wanted = tasks_.size() + (grows ? 2 : 1);
    if (is_active() && input.claimed < wanted) {
      input.queue->actor.send(
          queues::QueueActor::Demand{wanted - std::exchange(input.claimed, wanted), runtime::max_batch.count});
    }
    return;
  }

  transactions::Transaction transaction;
  input.claimed -= std::erase_if(input.leases, [&](Lease& lease) {
    if (!lease.is_under_way()) lease.give_back(transaction);
    return lease.is_finished();
  });
  input.is_out_of_order = false;
  if (!transaction.returns.empty()) {
    input.has_waiting = true;
    if (input.lingers_until) input.lingers_until = TimePoint{};  // they do not wait again when they come back
    submit(std::move(transaction));
  }

  // Until the committer has passed on what was given back, a demand would overtake it.
  const auto busy = static_cast<std::size_t>(std::ranges::count_if(tasks_, &Task::is_busy));
  if (!is_active() || !is_all_accepted() || busy == tasks_.size() || input.claimed >= tasks_.size()) return;
  const Load room = room_for(input);
  if (room.count == 0) return;
  if (input.has_waiting && (has_schedule() || is_delayed()) && !is_due(awaits_turn())) return;
  if ((permit_ != nullptr && !*permit_) || (input.has_waiting && !may_begin(input))) return;
  input.has_waiting = false;
  const std::size_t leases = std::min(tasks_.size() - input.claimed, tasks_.size() - busy);
  input.claimed += leases;
  input.queue->actor.send(
      queues::QueueActor::Demand{leases, std::min<std::uint64_t>(room.count, flowfile_limit(input))});
}

bool StepActor::start_next(std::size_t task) {
  if (auto job = std::exchange(tasks_[task].interrupted, std::nullopt)) {
    const Load room = room_for(inputs_[job->first]);
    start(task, job->first, std::move(job->second), room.count > 0 ? room : Load{1, 1});
    return true;
  }
  const std::optional<TimePoint> tend_at = driver_->tend_at();
  if (tend_at && (ProcessorActor::may_begin() || runtime_.queues.at(QueueName::Kind::parked, node_.name).count > 0)) {
    const TimePoint now = runtime_.environment.now();
    if (*tend_at > now) {
      timer_.set(self_, tend_at, now);
    } else if (!profile_.is_triggered || may_trigger_without_input()) {
      const Load room = room_for(inputs_.front());
      if (room.count == 0 || (is_in_outage() && !is_due(true))) return false;
      if (profile_.is_triggered && has_schedule()) delay_next_run(until_next_scheduled_run());
      driver_->begin_tending();
      ++inputs_.front().claimed;
      start(task, 0, Lease(*inputs_.front().queue, {}), room);
      return true;
    }
  }

  // A blocking job may hold a connection, so it is finished before another is begun.
  for (std::size_t index = 0; may_block() && index < inputs_.size(); ++index) {
    const std::deque<Lease>& leases = inputs_[index].leases;
    if (!leases.empty() && leases.front().has_job()) next_input_ = index;
  }
  for (std::size_t tried = 0; tried < inputs_.size(); ++tried) {
    const std::size_t index = (next_input_ + tried) % inputs_.size();
    Input& input = inputs_[index];
    set_aside_what_does_not_fit(index);
    if (input.leases.empty() || !(input.leases.front().is_begun() || may_begin(input))) continue;
    if (input.is_out_of_order || lingers(input)) continue;
    const Load room = room_for(input);
    if (room.count == 0) continue;

    const bool is_scheduled_run = has_schedule() && !input.leases.front().is_under_way();
    if ((is_scheduled_run || is_delayed()) && !is_due(awaits_turn())) continue;
    if (permit_ != nullptr && !permit_->exchange(false)) return false;
    if (is_scheduled_run) delay_next_run(until_next_scheduled_run());
    if (profile_.is_triggered) widen_offer(input);
    Lease lease = std::move(input.leases.front());
    input.leases.pop_front();
    if (input.leases.empty()) input.lingers_until.reset();
    next_input_ = index + 1;
    start(task, index, std::move(lease), room);
    return true;
  }
  return false;
}

/// A flowfile that shares its queue entry with others needs a run first: see Lease::RunOptions::isolates_first.
void StepActor::set_aside_what_does_not_fit(std::size_t input) {
  std::deque<Lease>& leases = inputs_[input].leases;
  while (!leases.empty() && disk_.is_set_aside(leases.front())) {
    std::optional<Lease> alone = leases.front().split_off_first();
    if (!alone) return;
    disk_.keep({input, *std::move(alone)});
    if (!leases.front().is_finished()) continue;
    leases.pop_front();
    --inputs_[input].claimed;
  }
}

}  // namespace sluice::processors
