// The part of StepActor that starts a run on a task, and deals with its result.

#include <algorithm>
#include <limits>
#include <mutex>
#include <utility>

#include <spdlog/logger.h>

#include <sluice/actors/host/run_queue.hpp>
#include <sluice/actors/processors/step_actor.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::processors {
namespace {

/// How long a task has to end by itself when it is terminated.
constexpr Duration terminate_timeout = std::chrono::seconds(1);

}  // namespace

StepActor::Task StepActor::new_task(std::size_t number) {
  Task task{.content = runtime_.store.content_writer(), .state = driver_->make_task(number, runtime_.environment)};
  if (may_block() || tasks_.size() > 1) {
    task.worker =
        std::make_unique<host::Worker>(runtime_.actors, may_block() ? host::Thread::dedicated : host::Thread::pooled);
  }
  return task;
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

Lease::RunOptions StepActor::options_for(const Task& task, const Input& input, const Lease& lease, const Load& room) {
  const auto context_with = [&](ContentWriter& content) {
    session::StepContext made = context(content, room);
    made.one_by_one = writes_outside();
    made.dead_ends = dead_ends_;
    made.is_paced = profile_.is_triggered && (has_schedule() || is_running_once());
    return made;
  };
  Lease::RunOptions options{
      .driver = *driver_,
      .retry = node_.retry,
      .retried = retried_,
      .context = context_with(*task.content),
      .limit = flowfile_limit(input),
      .is_last = std::ranges::all_of(inputs_, [](const Input& other) { return other.leases.empty(); }),
      .fails_if_unreachable = routes_failure_ || runtime_.fails_if_unreachable,
      .isolates_first = disk_.is_set_aside(lease),
      .task = task.state.get(),
      .may_block = may_block(),
      .penalty = node_.penalty};
  options.sharing =
      sharing_.plan(std::min(lease.flowfiles_left(), options.limit), options.context, std::ref(context_with));
  if (profile_.picks_by_room) options.context.room_by_relationship = outputs_->room_by_relationship(input.in_cycle);
  if (input.in_cycle && !writes_outside() && !profile_.gathers) options.smallest = disk_.smallest_to_take(*input.queue);
  return options;
}

void StepActor::start(std::size_t task_index, std::size_t input, Lease lease, const Load& room, bool follows_sync) {
  Task& task = tasks_[task_index];
  SLUICE_ASSERT(task.is_busy() == follows_sync && room.count > 0);
  const Input& from = inputs_[input];
  Lease::RunOptions options = options_for(task, from, lease, room);
  if (follows_sync) {
    options.follows_sync = true;
    options.isolates_first = false;
    options.limit = std::numeric_limits<std::size_t>::max();
  } else {
    task.busy_since = runtime_.environment.now();
  }
  // What has been done outside cannot be undone, so such a run is never stopped only to learn that it writes content.
  if (!writes_outside()) task.content->set_refusing(disk_.forbids_writing(*from.queue, from.in_cycle));
  if (may_block()) task.backup.emplace(input, lease.backup());
  if (task.state) driver_->begin_run(*task.state);
  note_busy_tasks();
  Finished run{task_index, task.worker.get(), input, std::move(lease)};
  if (!task.worker) {
    if (!sharing_.is_brief(run.lease.flowfiles_left())) host::RunQueue::hand_over_waiting_jobs();
    std::unique_lock shared_state(runtime_.shared_state_mutex, std::defer_lock);
    if (profile_.shares_state) shared_state.lock();
    run.result = run.lease.run(options);
    return finish(std::move(run));
  }

  task.reserved = driver_->most_sent(room.count, run.lease.flowfiles_left());
  auto job = [this, options, run = std::move(run)]() mutable {
    const auto call = [&] { run.result = run.lease.run(options); };
    // The tasks that have the permits may be waiting for the locks or the connection of a prepared batch.
    may_block() ? while_blocking(call, !options.follows_sync) : call();
    self_.send(std::move(run));
  };
  may_block() ? task.worker->address().send_uncounted(std::move(job)) : task.worker->address().send(std::move(job));
}

void StepActor::on(Finished finished) {
  if (finished.worker != tasks_[finished.task].worker.get()) {
    for (Task& task : abandoned_) {
      if (task.worker.get() != finished.worker) continue;
      task.content.reset();
      // Closing a connection may block.
      task.worker->address().send([this, state = std::move(task.state), job = finished.lease.take_job()]() mutable {
        while_blocking(
            [&] {
              state.reset();
              job.reset();
            },
            false);
      });
    }
    return;
  }
  if (may_block() && must_defer_results()) {
    return defer_result([this, later = std::make_shared<Finished>(std::move(finished))] { on(std::move(*later)); });
  }
  finish(std::move(finished));
  work();
}

void StepActor::on(Synced synced) {
  if (must_defer_results()) return defer_result([this, synced] { on(synced); });
  Task& task = tasks_[synced.task];
  auto [input, lease] = std::exchange(task.prepared, std::nullopt).value();
  task.reserved = 0;
  const Load room = room_for(inputs_[input]);
  start(synced.task, input, std::move(lease), room.count > 0 ? room : Load{1, 1}, true);
}

void StepActor::end_run(Finished& finished) {
  Task& task = tasks_[finished.task];
  SLUICE_ASSERT(task.is_busy());
  task.backup.reset();
  if (!finished.result.awaits_sync) {
    task.busy_since.reset();
    task.reserved = 0;
  }
  if (task.state) driver_->end_run(*task.state, finished.result);
  note_busy_tasks();

  transactions::Transaction& transaction = finished.result.transaction;
  const bool has_taken = std::ranges::any_of(
      transaction.progress, [](const transactions::InputProgress& progress) { return !progress.taken.empty(); });
  const bool was_triggered = profile_.is_triggered && !finished.result.is_inconclusive;
  if (has_taken || was_triggered || !finished.result.outage.empty()) end_run_once();
  if (has_taken) record_scheduled_run(transaction, true);
  // Asking about an earlier batch does not use up a turn.
  if (has_schedule() && finished.result.is_inconclusive && !finished.result.awaits_sync && !has_taken &&
      !profile_.is_triggered) {
    delay_next_run({});
  }
  store_checkpoint();
  note_result(finished);
  sharing_.note_run(finished.result.cost);
  if (!transaction.progress.empty()) set_stuck(driver_->is_stuck(transaction));
  is_paused_ = finished.result.paused_until.has_value();
  if (!is_paused_) return;
  const Duration pause = *finished.result.paused_until - runtime_.environment.now();
  delay_next_run(profile_.is_triggered ? std::max(pause, until_next_scheduled_run()) : pause);
}

void StepActor::finish(Finished finished) {
  end_run(finished);
  Task& task = tasks_[finished.task];
  Input& input = inputs_[finished.input];
  transactions::Transaction& transaction = finished.result.transaction;
  if (finished.result.awaits_sync) {
    task.prepared.emplace(finished.input, std::move(finished.lease));
    transaction.on_committed = [self = self_, task = finished.task] { self.send(Synced{task}); };
  } else if (finished.lease.is_finished()) {
    SLUICE_ASSERT(input.claimed > 0);
    --input.claimed;
  } else if (finished.result.is_interrupted) {
    task.interrupted.emplace(finished.input, std::move(finished.lease));
  } else {
    input.leases.push_front(std::move(finished.lease));
    if (lease_target_) {
      input.lingers_until = TimePoint{};  // these have waited already
      join_leases(input);
    }
  }
  if (lease_target_ && lease_target_->outgrows_queues) settle_credit(input, finished.result);
  driver_->note_result(finished.result, runtime_.environment);
  if (complete(transaction, may_block() ? task.worker.get() : nullptr, finished.result.partly_penalized))
    submit_with_followers(std::move(transaction));
}

void StepActor::note_result(const Finished& finished) {
  const RunResult& result = finished.result;
  const session::Outcome& outcome = result.transaction.outcome;
  const bool has_moved = !result.transaction.progress.empty() || !outcome.failures.empty() ||
                         !std::ranges::all_of(outcome.sent, &Batch::empty);
  store::ContentAppender& content = *tasks_[finished.task].content;
  disk_.note_run(content.is_used());
  const std::optional<NoRoom> refusal = content.take_refusal();
  if (has_moved || !result.outage.empty()) content.begin_output();

  if (result.outage.empty()) {
    // A job that has only begun may yet fail where it failed before, so the outage is not over.
    const bool is_midway = result.is_interrupted || result.is_inconclusive ||
                           (result.tend_at && *result.tend_at <= runtime_.environment.now());
    if (has_moved || !is_midway) recover();
  } else if (!refusal) {
    back_off(result.outage);
  } else if (!has_moved && refusal->wanted().bytes > 0) {
    disk_.note_refusal(*refusal, profile_.gathers ? std::nullopt : finished.lease.first(),
                       *inputs_[finished.input].queue);
    submit({});  // a commit makes provenance free up space
  }
}

void StepActor::on(Terminate) {
  // A task that uses the processor's state cannot be abandoned, since it might still change that.
  if (may_block() && !profile_.keeps_state)
    self_.send_after(terminate_timeout, TerminateTimeout{runtime_.environment.now()});
  is_terminated_ = may_block();
  ProcessorActor::on(Terminate{});
}

/// Makes the jobs of a terminated processor let go of what they hold outside, such as a cursor. Each is begun again
/// from its last position.
void StepActor::drop_jobs() {
  const auto idle = std::ranges::find_if_not(tasks_, &Task::is_busy);
  if (idle == tasks_.end()) return;
  const auto drop = [&](Lease& lease) {
    if (!lease.has_job()) return;
    idle->worker->address().send(
        [this, job = lease.take_job()]() mutable { while_blocking([&] { job.reset(); }, false); });
  };
  for (Task& task : tasks_) {
    if (!task.interrupted) continue;
    task.content->discard();
    auto [input, lease] = *std::exchange(task.interrupted, std::nullopt);
    inputs_[input].leases.push_front(std::move(lease));
  }
  for (Input& input : inputs_) std::ranges::for_each(input.leases, drop);
}

void StepActor::on(TerminateTimeout timeout) {
  for (std::size_t number = 0; number < tasks_.size(); ++number) {
    Task& task = tasks_[number];
    if (!task.backup || task.busy_since > timeout.terminated) continue;
    logger_->warn("{}: a task did not end when it was terminated, and is abandoned; its input stays queued",
                  node_.name);
    auto [input, lease] = *std::exchange(task.backup, std::nullopt);
    inputs_[input].leases.push_front(std::move(lease));
    abandoned_.push_back(std::exchange(task, new_task(number)));
  }
  note_busy_tasks();
  work();
}

}  // namespace sluice::processors
