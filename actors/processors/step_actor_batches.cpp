// The part of StepActor that lets the leases of a BatchSink grow into batches.

#include <algorithm>

#include <sluice/actors/processors/step_actor.hpp>
#include <sluice/actors/queues/queue_actor.hpp>

namespace sluice::processors {
namespace {

/// The batch that is being written, and the one that grows meanwhile.
constexpr std::uint64_t batches_credited_early = 2;

}  // namespace

bool StepActor::is_full(const Input& input, const Lease& lease) const {
  Load target = lease_target_->load;
  if (may_outgrow(input))
    return lease.reaches(
        target, std::max(runtime_.budget.queue_bytes / batches_credited_early, 2 * runtime_.budget.batch_bytes));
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

/// A queue whose limits are below an ordinary batch, or near the size of this sink's, was given them on purpose.
bool StepActor::may_outgrow(const Input& input) const {
  const Connection* connection = input.queue->connection;
  if (!lease_target_ || !lease_target_->outgrows_queues || connection == nullptr) return false;
  if (input.forbids_prefetch || input.in_cycle || has_schedule()) return false;
  return (connection->max_count == 0 || connection->max_count >= runtime::max_batch.count) &&
         (connection->max_size.bytes == 0 ||
          connection->max_size.bytes >= 2 * batches_credited_early * lease_target_->load.bytes);
}

/// Gives the producer its credit for leased flowfiles before they are finished, so that the next batch can grow beyond
/// the queue's limits. It does so only while batches go through: a sink that is held up holds up its producer as usual.
void StepActor::advance_credit(Input& input) {
  if (!is_delivering_ || !is_active() || (std::ranges::none_of(tasks_, &Task::is_busy) && !lingers(input))) return;
  if (outputs_->room(false, 0) != runtime::max_batch) return;
  const Load& batch = lease_target_.value().load;
  if (input.leased.count > batches_credited_early * batch.count ||
      input.leased.bytes > batches_credited_early * batch.bytes) {
    return;
  }
  const Load credit = runtime::subtract_credit(input.leased, input.credited);
  if (credit.count == 0) return;
  input.credited = input.leased;
  input.queue->actor.send(queues::QueueActor::Refund{credit});
}

/// Takes what advance_credit() has given off the credit for the flowfiles that a run has finished.
void StepActor::settle_credit(Input& input, RunResult& result) {
  for (transactions::InputProgress& progress : result.transaction.progress) {
    const Load credit = progress.credit;
    progress.credit = runtime::subtract_credit(credit, input.credited);
    input.credited = runtime::subtract_credit(input.credited, credit);
    input.leased = runtime::subtract_credit(input.leased, progress.taken.load());
    is_delivering_ = true;
  }
  if (!result.outage.empty()) is_delivering_ = false;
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
