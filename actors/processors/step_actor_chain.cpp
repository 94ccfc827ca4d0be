// The part of StepActor that runs a chain of stateless steps in one turn.
//
// A flowfile's way from one processor through the committer and a queue to the next takes longer than most steps do.
// So after a run whose output goes to one empty queue, the actor runs that queue's consumer too, if it is idle and
// should be brief, and so on down the chain. It keeps each consumer's actor from handling messages meanwhile, and each
// run is a transaction of its own processor. The committer gets them in one message: see Transaction::followers.

#include <algorithm>

#include <sluice/actors/processors/step_actor.hpp>

namespace sluice::processors {
namespace {

/// Bounds how long a turn takes, and the memory of one message.
constexpr std::size_t max_followers = 16;

/// Leaves in the only delivery what the consumer has taken, and queues the rest as usual.
void mark_as_direct(std::vector<transactions::Delivery>& deliveries, const Batch& taken) {
  const std::shared_ptr<const Batch> whole = deliveries.front().entry.batch;
  if (taken.size() < whole->size()) {
    transactions::Delivery rest = deliveries.front();
    rest.entry.batch = std::make_shared<Batch>(whole->part(taken.size(), whole->size()));
    deliveries.front().entry.batch = std::make_shared<Batch>(taken);
    deliveries.push_back(std::move(rest));
  }
  deliveries.front().is_direct = true;
}

}  // namespace

void StepActor::add_consumer(std::size_t connection, StepActor& consumer, std::size_t input) {
  const Flow& flow = runtime_.flow;
  const Input& from = consumer.inputs_[input];
  // The signal store and the gates of groups must see each transaction alone.
  if (profile_.uses_signals || runtime_.counts_descendants || !flow.exclusive_groups.empty()) return;
  if (from.in_cycle || from.forbids_prefetch || runtime_.is_balanced[connection]) return;
  if (!consumer.sharing_.is_stateless_step() || consumer.has_schedule() || consumer.node_.primary_only) return;
  consumers_.push_back({connection, from.queue, &consumer, input});
}

const StepActor::Consumer* StepActor::sole_consumer_of(const transactions::Transaction& transaction) const {
  if (transaction.deliveries.size() != 1) return nullptr;
  const transactions::Delivery& delivery = transaction.deliveries.front();
  const auto consumer = std::ranges::find(consumers_, delivery.queue, &Consumer::queue);
  if (consumer == consumers_.end() || !delivery.entry.key.starts_with(store::QueueEntry::ready_lane)) return nullptr;
  const bool is_first_in_queue =
      outputs_->outstanding(consumer->connection).count == delivery.entry.batch->size() && delivery.queue->count == 0;
  return is_first_in_queue ? &*consumer : nullptr;
}

bool StepActor::run_directly(std::size_t input, const store::QueueEntry& entry,
                             std::vector<transactions::Transaction>& followers) {
  Input& from = inputs_[input];
  Task& task = tasks_.front();
  const std::size_t count = entry.batch->size();
  if (!may_run() || is_running_once() || is_delayed() || !may_begin(from) || disk_.is_waiting() ||
      !sharing_.is_brief(count) || std::ranges::any_of(inputs_, [](const Input& it) { return !it.leases.empty(); })) {
    return false;
  }
  const Load room = room_for(from);
  if (room.count < count) return false;

  task.content->set_refusing(false);
  task.busy_since = runtime_.environment.now();
  note_busy_tasks();
  Finished run{0, nullptr, input, Lease::of_one(*from.queue, entry)};
  run.result = run.lease.run(options_for(task, from, run.lease, room));
  end_run(run);
  transactions::Transaction& transaction = run.result.transaction;
  if (transaction.progress.empty() || !complete(transaction, nullptr)) return false;
  followers.push_back(std::move(transaction));
  return true;
}

void StepActor::submit_with_followers(transactions::Transaction transaction) {
  std::vector<std::unique_lock<std::mutex>> turns;  // until the submission, which their next ones must follow
  std::vector<transactions::Transaction>& followers = transaction.followers;
  for (StepActor* producer = this; followers.size() < max_followers;) {
    transactions::Transaction& last = followers.empty() ? transaction : followers.back();
    const Consumer* consumer = producer->sole_consumer_of(last);
    if (consumer == nullptr || (followers.empty() && runtime_.store.budget().is_tight())) break;
    if (!turns.emplace_back(consumer->actor->mailbox_.try_take_turn())) break;
    if (followers.empty()) followers.reserve(max_followers);  // so that `last` stays where it is
    if (!consumer->actor->run_directly(consumer->input, last.deliveries.front().entry, followers)) break;

    transactions::InputProgress& progress = followers.back().progress.front();
    progress.is_direct = true;
    mark_as_direct(last.deliveries, progress.taken);
    producer->outputs_->credit(consumer->connection, progress.credit);
    producer = consumer->actor;
  }
  submit(std::move(transaction));
}

}  // namespace sluice::processors
