// The part of StepActor that lets the leases of a BatchSink grow into batches.

#include <algorithm>

#include <sluice/actors/processors/step_actor.hpp>

namespace sluice::processors {

bool StepActor::is_full(const Input& input, const Lease& lease) const {
  Load target = lease_target_->load;
  // No more can come while the queue is at its threshold.
  if (const Connection* connection = input.queue->connection) {
    if (connection->max_count > 0) target.count = std::min(target.count, connection->max_count);
    if (connection->max_size.bytes > 0) target.bytes = std::min(target.bytes, connection->max_size.bytes);
  }
  return lease.reaches(target, 2 * runtime_.budget.batch_bytes);
}

void StepActor::join_leases(Input& input) {
  // Such a queue keeps its flowfiles until they can run, and joins them itself.
  if (input.forbids_prefetch && (lease_target_->linger == Duration::zero() || !(input.lingers_until > TimePoint{})))
    return;
  std::deque<Lease>& leases = input.leases;
  for (std::size_t index = 0; index + 1 < leases.size();) {
    if (is_full(input, leases[index])) {
      ++index;
      continue;
    }
    const auto later = leases.begin() + static_cast<std::ptrdiff_t>(index) + 1;
    leases[index].append(std::move(*later));
    leases.erase(later);
    --input.claimed;
    input.is_out_of_order = !input.queue->prioritizers.empty();
  }
}

bool StepActor::lingers(const Input& input) const {
  return input.lingers_until > TimePoint{} && !input.leases.empty() && !is_running_once() &&
         !is_full(input, input.leases.front());
}

/// The clock is read here alone, so that lingers() gives one answer throughout a search for work.
void StepActor::end_overdue_lingering() {
  const TimePoint now = runtime_.environment.now();
  for (Input& input : inputs_) {
    if (input.lingers_until && *input.lingers_until <= now) input.lingers_until = TimePoint{};
  }
}

void StepActor::await_lingering() {
  bool is_any = false;
  for (const Input& input : inputs_) {
    if (!is_active() || !lingers(input)) continue;
    timer_.set(self_, input.lingers_until, runtime_.environment.now());
    is_any = true;
  }
  // A single pass does not wait for the time, but only until nothing else moves.
  const bool is_single_pass = runtime_.sources == Sources::single_pass;
  is_lingering_ = is_any && is_single_pass;
  lingering_ = is_any && !is_single_pass ? host::ActivityCounter::Token(runtime_.actors.activity())
                                         : host::ActivityCounter::Token();
}

void StepActor::on(Blocked) {
  disk_.note_blocked();
  if (!is_lingering_) return;
  for (Input& input : inputs_) {
    if (input.lingers_until) input.lingers_until = TimePoint{};
  }
  work();
}

void StepActor::on(host::Stop) {
  lingering_ = {};
  is_lingering_ = false;
  ProcessorActor::on(host::Stop{});
}

/// The flowfiles of a receipt may have been purged, or have expired. Those in a queue that the flow no longer has may
/// yet be moved back.
void StepActor::forget_input_if_gone() {
  if (!is_active() || !is_all_accepted() || std::ranges::any_of(tasks_, &Task::is_busy)) return;
  for (const auto& [name, queue] : runtime_.queues.all()) {
    if (queue.count > 0 && (queue.processor == index_ || queue.is_stranded())) return;
  }
  transactions::Transaction transaction;
  driver_->forget_input(transaction.tables.emplace_back().changes);
  submit(std::move(transaction));
}

}  // namespace sluice::processors
