// The part of StepActor that only a Triggered processor needs.

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include <sluice/actors/processors/step_actor.hpp>

namespace sluice::processors {

void StepActor::release_held() {
  transactions::QueueState& parking = runtime_.queues.at(QueueName::Kind::parked, node_.name);
  if (std::optional<transactions::Transaction> transaction = driver_->release_held(parking))
    submit(*std::move(transaction));
}

/// The processor's own code sees the stop, as in NiFi, and its open sessions are rolled back.
void StepActor::stop_idle_tasks() {
  for (Task& task : tasks_) {
    std::function<void()> rest = task.is_busy() ? nullptr : driver_->stop_task(*task.state);
    if (!rest) continue;
    task.worker->address().send([this, rest = std::move(rest)] { while_blocking(rest, false); });
    release_held();
  }
}

/// A run with input triggers the processor too, so it goes first.
bool StepActor::may_trigger_without_input() {
  if (std::ranges::any_of(inputs_, [](const Input& input) { return !input.leases.empty(); })) return false;
  // It must not use up a turn that input is waiting for, or in a single pass may yet come for.
  if (has_schedule() && runtime_.sources == Sources::single_pass) return false;
  const auto has_input = [](const Input& input) { return input.queue->count > 0; };
  if ((has_schedule() || is_running_once()) && std::ranges::any_of(inputs_, has_input)) return false;
  return (!has_schedule() && !is_paused_) || is_due(false);
}

/// Lets the processor see beyond its first lease. Several tasks need a lease each, unless it takes nothing of them.
void StepActor::widen_offer(Input& input) {
  if (input.forbids_prefetch || (tasks_.size() > 1 && !is_paused_)) return;
  const Load enough{profile_.flowfiles_per_turn, std::numeric_limits<std::uint64_t>::max()};
  std::deque<Lease>& leases = input.leases;
  while (leases.size() > 1 && !leases.front().reaches(enough, runtime_.budget.batch_bytes)) {
    leases.front().append(std::move(leases[1]));
    leases.erase(std::next(leases.begin()));
    --input.claimed;
  }
}

}  // namespace sluice::processors
