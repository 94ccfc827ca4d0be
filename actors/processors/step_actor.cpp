#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>

#include <spdlog/logger.h>

#include <sluice/actors/processors/step_actor.hpp>
#include <sluice/actors/queues/queue_actor.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/remembering.hpp>
#include <sluice/flows/sdk/tending.hpp>

namespace sluice::processors {
namespace {

std::string remembered_key(const std::string& processor) { return store::state_prefix(processor, "remembered"); }

bool throttles(const Processor& processor) {
  const auto* parking = dynamic_cast<const Parking*>(&processor);
  return parking != nullptr && parking->throttles();
}

/// The share of their patience that parked flowfiles may spend holding up those behind them.
constexpr int throttling_share = 10;

/// What a task has to end by itself when it is terminated.
constexpr Duration last_chance = std::chrono::seconds(1);

std::vector<bool> dead_ends_of(const Node& node) {
  std::vector<bool> ends;
  ends.reserve(node.routes.size());
  for (const Route& route : node.routes) ends.push_back(route.disposition == Disposition::dead_letter);
  return ends;
}

bool has_use_for_failure(const Node& node) {
  return std::ranges::any_of(node.routes, [&](const Route& route) {
    return equals_ignoring_case(route.relationship, "failure") && route.disposition != Disposition::dead_letter;
  });
}

}  // namespace

StepActor::StepActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor)
    : ProcessorActor(runtime, node, std::move(processor)),
      self_(*this, mailbox_),
      is_sink_(dynamic_cast<Sink*>(processor_.get()) != nullptr),
      is_tending_(processor_->keeps_state() && dynamic_cast<Tending*>(processor_.get()) != nullptr),
      remembering_(dynamic_cast<const Remembering*>(processor_.get())),
      throttles_(throttles(*processor_)),
      pass_(runtime.concurrency_gate.permit_of(node)),
      is_single_file_(runtime.concurrency_gate.takes_one_flowfile(node)),
      tasks_(processor_->keeps_state() ? 1 : node_.tasks),
      disk_(runtime, node, mailbox_,
            {[this] { work(); }, [this](const std::string& reason) { report_lack_of_room(reason); }}) {
  for (Task& task : tasks_) task = new_task();
  if (!node_.retry.relationships.empty()) {
    for (const Route& route : node_.routes) {
      retried_.push_back(static_cast<char>(std::ranges::count(node_.retry.relationships, route.relationship) > 0));
    }
  }
  if (is_tending_ || runtime.topology.processors[node].gathers) tend_at_ = TimePoint{};
  if (remembering_ != nullptr) {
    if (const auto record = runtime.store.get(remembered_key(node_.name))) remembering_->recall(record->bytes);
  }
}

void StepActor::store_remembered() {
  auto record = remembering_ != nullptr ? remembering_->changed_record() : std::nullopt;
  if (!record) return;
  transactions::Transaction transaction;
  transaction.tables.emplace_back().changes[remembered_key(node_.name)] = StoredValue{*std::move(record)};
  submit(std::move(transaction));
}

StepActor::Task StepActor::new_task() const {
  Task task{runtime_.store.content_writer()};
  if (is_sink_ || tasks_.size() > 1) {
    task.worker =
        std::make_unique<host::Worker>(runtime_.actors, is_sink_ ? host::Thread::dedicated : host::Thread::pooled);
  }
  return task;
}

std::size_t StepActor::add_input(transactions::QueueState& queue, bool in_cycle) {
  const auto index = static_cast<std::size_t>(std::ranges::find(inputs_, &queue, &Input::queue) - inputs_.begin());
  if (index == inputs_.size()) {
    const std::lock_guard lock(inputs_mutex_);
    inputs_.push_back({&queue, in_cycle, !queue.prioritizers.empty() || queue.expire_after});
  }
  inputs_[index].in_cycle = in_cycle;
  inputs_[index].withheld = {};  // its producer counts anew
  return index;
}

void StepActor::describe(ProcessorStatistics& statistics) {
  // No run learns of it when the flowfiles that wait for a retry expire, or are purged or moved.
  if (const std::lock_guard lock(inputs_mutex_);
      std::ranges::all_of(inputs_, [](const Input& input) { return input.queue->count == 0; })) {
    troubles_.clear(Lease::retry_subject);
  }
  ProcessorActor::describe(statistics);
}

void StepActor::rebind(std::size_t node) {
  ProcessorActor::rebind(node);
  pass_ = runtime_.concurrency_gate.permit_of(node);
  is_single_file_ = runtime_.concurrency_gate.takes_one_flowfile(node);
  is_attending_.reset();
  disk_.rebind(node);
}

void StepActor::on(Terminate) {
  // A task that shares the processor's state cannot be left to itself.
  if (is_sink_ && !processor_->keeps_state())
    self_.send_after(last_chance, TerminateTimeout{runtime_.environment.now()});
  ProcessorActor::on(Terminate{});
}

void StepActor::on(TerminateTimeout overdue) {
  for (Task& task : tasks_) {
    if (!task.spare || task.busy_since > overdue.terminated) continue;
    logger_->warn("{}: a task does not end, and is left behind; its input stays queued", node_.name);
    auto [input, lease] = *std::exchange(task.spare, std::nullopt);
    inputs_[input].leases.push_front(std::move(lease));
    abandoned_.push_back(std::exchange(task, new_task()));
  }
  note_busy_tasks();
  work();
}

void StepActor::note_busy_tasks() {
  std::size_t count = 0;
  std::optional<TimePoint> since;
  for (const Task& task : tasks_) {
    if (!task.busy_since) continue;
    ++count;
    since = std::min(since.value_or(TimePoint::max()), *task.busy_since);
  }
  note_tasks(count, since);
}

void StepActor::on(host::Stalled) {
  refund_withheld();
  disk_.on(host::Stalled{});
}

void StepActor::report_lack_of_room(const std::string& reason) {
  constexpr auto subject = "room on the disk";
  if (reason.empty()) {
    troubles_.clear(subject);
    return logger_->info("{}: has room again", node_.name);
  }
  const std::string cause = fmt::format("{}: {}", std::generic_category().message(ENOSPC), reason);
  if (troubles_.report(subject, cause)) logger_->warn("{}: {}", node_.name, printable(cause));
}

void StepActor::refund_withheld() {
  for (Input& input : inputs_) {
    if (input.withheld.count > 0)
      input.queue->actor.send(queues::QueueActor::Refund{std::exchange(input.withheld, {})});
  }
}

void StepActor::on(AfterCommitDone) {
  tend_at_ = TimePoint{};
  work();
}

void StepActor::on(Leased leased) {
  Input& input = inputs_[leased.input];
  input.leases.emplace_back(*input.queue, std::move(leased.parcels));
  work();
}

void StepActor::on(Finished finished) {
  if (finished.worker != tasks_[finished.task].worker.get()) {
    for (Task& task : abandoned_) {
      if (task.worker.get() == finished.worker) task.content.reset();
    }
    return;
  }
  if (is_sink_ && sits_out_pause()) {
    return put_off([this, later = std::make_shared<Finished>(std::move(finished))] { on(std::move(*later)); });
  }
  finish(std::move(finished));
  work();
}

void StepActor::on(host::WakeupTimer::Fired rang) {
  alarm_.on(rang);
  work();
}

void StepActor::work() {
  if (is_on()) store_remembered();
  if (is_attending_ != is_on()) {
    is_attending_ = is_on();
    for (const Input& input : inputs_) input.queue->actor.send(queues::QueueActor::ConsumerRunning{*is_attending_});
  }
  for (auto& [input, lease] : disk_.begin_round()) {
    inputs_[input].leases.push_front(std::move(lease));
    ++inputs_[input].claimed;
  }
  // A run on this thread ends in a message, from the committer if no one else, and that brings the next.
  bool has_work = true;
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    if (has_one_turn() && std::ranges::any_of(tasks_, &Task::is_busy)) break;
    if (!tasks_[task].is_busy() && may_run() && (has_work || tasks_[task].interrupted)) has_work = start_next(task);
  }
  for (Input& input : inputs_) claim(input);
  disk_.end_round();

  if (!throttles_until_) return;
  const TimePoint now = runtime_.environment.now();
  *throttles_until_ <= now ? refund_withheld() : alarm_.set(self_, throttles_until_, now);
}

Load StepActor::room_for(const Input& input) {
  return disk_.limit(room_in_outputs(input.in_cycle), *input.queue, input.in_cycle);
}

Load StepActor::room_in_outputs(bool in_cycle) const {
  if (is_leaving()) return runtime::max_batch;
  if (processor_->picks_by_room()) {
    const std::vector<std::uint64_t> rooms = outputs_->room_by_relationship(in_cycle);
    return {std::ranges::max(rooms), runtime::max_batch.bytes};
  }
  std::uint64_t reserved = 0;
  for (const Task& task : tasks_) reserved += task.reserved;
  return outputs_->room(in_cycle, reserved);
}

std::size_t StepActor::turn_limit(const Input& input) {
  if (is_single_file_ || has_one_turn() || !may_begin(input)) return 1;
  return has_schedule() ? processor_->flowfiles_per_turn() : std::numeric_limits<std::size_t>::max();
}

/// What comes to its inbox cannot go to the primary instead.
bool StepActor::may_begin(const Input& input) {
  return input.queue->connection != nullptr ? ProcessorActor::may_begin() : !is_leaving();
}

void StepActor::claim(Input& input) {
  if (!input.is_strict) {
    // One more than can run, so that the next lease is here when a run ends.
    const std::size_t wanted = tasks_.size() + 1;
    if (is_on() && input.claimed < wanted) {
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
  if (!transaction.returns.empty()) {
    input.has_waiting = true;
    submit(std::move(transaction));
  }

  // Until the committer has passed on what was given back, a demand would overtake it.
  const auto busy = static_cast<std::size_t>(std::ranges::count_if(tasks_, &Task::is_busy));
  if (!is_on() || !is_all_accepted() || busy == tasks_.size() || input.claimed >= tasks_.size()) return;
  const Load room = room_for(input);
  if (room.count == 0) return;
  if (input.has_waiting && (has_schedule() || must_mind_time()) && !is_time(!follows_cron())) return;
  if ((pass_ != nullptr && !*pass_) || (input.has_waiting && !may_begin(input))) return;
  input.has_waiting = false;
  const std::size_t leases = std::min(tasks_.size() - input.claimed, tasks_.size() - busy);
  input.claimed += leases;
  input.queue->actor.send(queues::QueueActor::Demand{leases, std::min<std::uint64_t>(room.count, turn_limit(input))});
}

bool StepActor::start_next(std::size_t task) {
  if (auto job = std::exchange(tasks_[task].interrupted, std::nullopt)) {
    const Load room = room_for(inputs_[job->first]);
    start(task, job->first, std::move(job->second), room.count > 0 ? room : Load{1, 1});
    return true;
  }
  if (tend_at_ && (ProcessorActor::may_begin() || runtime_.queues.at(QueueName::Kind::parked, node_.name).count > 0)) {
    const TimePoint now = runtime_.environment.now();
    if (*tend_at_ > now) {
      alarm_.set(self_, tend_at_, now);
    } else {
      const Load room = room_for(inputs_.front());
      if (room.count == 0 || (is_in_outage() && !is_time(true))) return false;
      if (is_tending_) tend_at_.reset();
      ++inputs_.front().claimed;
      start(task, 0, Lease(*inputs_.front().queue, {}), room);
      return true;
    }
  }

  for (std::size_t tried = 0; tried < inputs_.size(); ++tried) {
    const std::size_t index = (next_input_ + tried) % inputs_.size();
    Input& input = inputs_[index];
    set_aside_what_does_not_fit(index);
    if (input.leases.empty() || !(input.leases.front().is_begun() || may_begin(input))) continue;
    const Load room = room_for(input);
    if (room.count == 0) continue;

    const bool takes_turn = has_schedule() && !input.leases.front().is_under_way();
    if ((takes_turn || must_mind_time()) && !is_time(!follows_cron())) continue;
    if (pass_ != nullptr && !pass_->exchange(false)) return false;
    if (takes_turn) rest(until_next_turn());
    Lease lease = std::move(input.leases.front());
    input.leases.pop_front();
    next_input_ = index + 1;
    start(task, index, std::move(lease), room);
    return true;
  }
  return false;
}

/// One that shares its parcel with others takes a run first: see Lease::Orders::isolates_first.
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

void StepActor::start(std::size_t task_index, std::size_t input, Lease lease, const Load& room) {
  Task& task = tasks_[task_index];
  const bool is_last = std::ranges::all_of(inputs_, [](const Input& other) { return other.leases.empty(); });
  Lease::RunOptions orders{*processor_, node_.retry, retried_, context(*task.content, room), turn_limit(inputs_[input]),
                           is_last};
  orders.context.one_by_one = is_sink_;
  orders.isolates_first = disk_.is_set_aside(lease);
  // What a sink has done outside cannot be undone, so it is never stopped only to learn that it writes.
  if (const Input& from = inputs_[input]; !is_sink_) {
    task.content->set_refusing(disk_.forbids_writing(*from.queue, from.in_cycle));
    if (from.in_cycle && !runtime_.topology.processors[index_].gathers)
      orders.smallest = disk_.smallest_to_take(*from.queue);
  }
  if (is_sink_ || !retried_.empty()) orders.context.dead_ends = dead_ends_of(runtime_.flow.nodes[index_]);
  // No real server comes back within a simulation's time.
  orders.fails_if_unreachable =
      is_sink_ && (has_use_for_failure(runtime_.flow.nodes[index_]) || runtime_.options.simulation != nullptr);
  if (processor_->picks_by_room()) {
    orders.context.room_by_relationship = outputs_->room_by_relationship(inputs_[input].in_cycle);
  }
  if (is_sink_) task.spare.emplace(input, lease.backup());
  task.busy_since = runtime_.environment.now();
  note_busy_tasks();
  Finished run{task_index, task.worker.get(), input, std::move(lease)};
  if (!task.worker) {
    std::unique_lock shared_state(runtime_.shared_state_mutex, std::defer_lock);
    if (processor_->shares_state()) shared_state.lock();
    run.result = run.lease.run(orders);
    return finish(std::move(run));
  }

  const bool is_plain = dynamic_cast<const Plain*>(processor_.get()) != nullptr;
  task.reserved = is_plain ? std::min<std::uint64_t>(room.count, run.lease.flowfiles_left()) : room.count;
  auto job = [this, orders, run = std::move(run)]() mutable {
    const auto call = [&] { run.result = run.lease.run(orders); };
    is_sink_ ? while_blocking(call) : call();
    self_.send(std::move(run));
  };
  is_sink_ ? task.worker->address().send_uncounted(std::move(job)) : task.worker->address().send(std::move(job));
}

void StepActor::finish(Finished finished) {
  tasks_[finished.task].busy_since.reset();
  tasks_[finished.task].spare.reset();
  note_busy_tasks();
  const auto has_taken = [](const transactions::InputProgress& progress) { return !progress.taken.empty(); };
  if (!finished.result.outage.empty() || std::ranges::any_of(finished.result.transaction.progress, has_taken))
    end_turn();
  if (std::ranges::any_of(finished.result.transaction.progress, has_taken))
    record_turn(finished.result.transaction, true);
  tasks_[finished.task].reserved = 0;
  if (runtime_.topology.processors[index_].gathers) tend_at_ = finished.result.tend_at;
  if (is_tending_) {
    if (const auto asked = finished.result.tend_at) tend_at_ = std::min(*asked, tend_at_.value_or(*asked));
    auto& actions = finished.result.transaction.outcome.after_commit;
    if (!actions.empty()) actions.emplace_back([self = self_] { self.send(AfterCommitDone{}); });
  }
  store_remembered();
  note_result(finished);
  if (const transactions::Transaction& done = finished.result.transaction; is_sink_ && !done.progress.empty()) {
    set_stuck(!done.outcome.penalties.empty() ||
              std::ranges::any_of(done.deliveries, &transactions::Delivery::is_retry));
  }
  is_paused_ = finished.result.paused_until.has_value();
  if (is_paused_) rest(*finished.result.paused_until - runtime_.environment.now());

  Input& input = inputs_[finished.input];
  if (finished.lease.is_finished()) {
    --input.claimed;
  } else if (finished.result.is_interrupted) {
    tasks_[finished.task].interrupted.emplace(finished.input, std::move(finished.lease));
  } else {
    input.leases.push_front(std::move(finished.lease));
  }
  if (throttles_) withhold_credit(finished.result.transaction);
  publish(std::move(finished.result.transaction), is_sink_ ? tasks_[finished.task].worker.get() : nullptr);
}

void StepActor::note_result(const Finished& finished) {
  const Lease::Result& result = finished.result;
  const session::Outcome& outcome = result.transaction.outcome;
  const bool has_moved = !result.transaction.progress.empty() || !outcome.failures.empty() ||
                         !std::ranges::all_of(outcome.sent, &Batch::empty);
  store::ContentAppender& content = *tasks_[finished.task].content;
  disk_.note_run(content.is_used());
  const std::optional<NoRoom> refusal = content.take_refusal();
  if (has_moved || !result.outage.empty()) content.begin_output();

  if (result.outage.empty()) {
    // A job that is only begun may fail again where it failed before.
    const bool is_midway = result.is_interrupted || (result.tend_at && *result.tend_at <= runtime_.environment.now());
    if (has_moved || !is_midway) recover();
  } else if (!refusal) {
    back_off(result.outage);
  } else if (!has_moved && refusal->wanted().bytes > 0) {
    const bool gathers = runtime_.topology.processors[index_].gathers;
    disk_.note_refusal(*refusal, gathers ? std::nullopt : finished.lease.first(), *inputs_[finished.input].queue);
    submit({});  // provenance gives way at a commit
  }
}

/// Keeps back the credit for all that is taken, and refunds as much as has been released.
void StepActor::withhold_credit(transactions::Transaction& transaction) {
  Load released;
  for (transactions::InputProgress& progress : transaction.progress) {
    const auto input = std::ranges::find(inputs_, progress.queue, &Input::queue);
    if (progress.is_forwarded) released += progress.taken.load();
    if (progress.queue->connection != nullptr) input->withheld += std::exchange(progress.credit, {});
  }
  if (released.count > 0) throttles_until_.reset();
  if (!transaction.outcome.arrivals.empty()) patience_ = transaction.outcome.arrivals.front().waiter.patience;
  for (Input& input : inputs_) {
    Load due{std::min(released.count, input.withheld.count), std::min(released.bytes, input.withheld.bytes)};
    if (due.count == 0) continue;
    if (due.count == input.withheld.count) due.bytes = input.withheld.bytes;
    input.withheld -= due;
    released -= {due.count, std::min(due.bytes, released.bytes)};
    input.queue->actor.send(queues::QueueActor::Refund{due});
  }
  const bool withholds = std::ranges::any_of(inputs_, [](const Input& input) { return input.withheld.count > 0; });
  if (withholds && !throttles_until_) throttles_until_ = runtime_.environment.now() + patience_ / throttling_share;
}

}  // namespace sluice::processors
