#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/queues/queue_actor.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::queues {
namespace {

SpillingQueue::Limits limits_of(const runtime::Runtime& runtime) {
  return {runtime.flow.settings.swap_threshold, runtime.budget.queue_bytes};
}

/// When the youngest flowfile that is left of the entry entered the flow.
TimePoint last_entered(const store::QueueEntry& entry) {
  TimePoint last;
  std::size_t end = 0;
  for (const Siblings& group : entry.batch->groups()) {
    end += group.count;
    if (end > entry.cursor.taken) last = std::max(last, group.traits->entered);
  }
  return last;
}

}  // namespace

QueueActor::QueueActor(runtime::Runtime& runtime, transactions::QueueState& state, Endpoints endpoints)
    : runtime_(runtime),
      state_(state),
      endpoints_(std::move(endpoints)),
      ready_(runtime.store, state.records, store::QueueEntry::ready_lane, limits_of(runtime),
             runtime.committed_sequence),
      delayed_(runtime.store, state.records, store::QueueEntry::delayed_lane, limits_of(runtime),
               runtime.committed_sequence),
      expire_after_(state.expire_after) {
  state.actor = {*this, mailbox_};
}

void QueueActor::reconfigure(Endpoints endpoints) {
  endpoints_ = std::move(endpoints);
  ready_.reload(limits_of(runtime_));
  delayed_.reload(limits_of(runtime_));
}

void QueueActor::on(host::Start) {
  if (expire_after_) next_search_ = TimePoint{};
  work();
}

void QueueActor::on(Update update) {
  for (const std::string& key : update.finished) lane_of(key).finish(key, update.sequence);
  for (store::QueueEntry& entry : update.entries) {
    if (expire_after_) schedule_expiry(entry);
    SpillingQueue& lane = lane_of(entry.key);
    lane.add(std::move(entry), update.sequence);
  }
  ready_.catch_up(update.sequence);
  delayed_.catch_up(update.sequence);
  on(Refund{update.credit});
  work();
}

void QueueActor::on(Demand demand) {
  wanted_leases_ += demand.leases;
  lease_flowfiles_ = demand.flowfiles;
  work();
}

void QueueActor::on(Refund refund) {
  if (endpoints_.give_credit && refund.credit.count > 0) endpoints_.give_credit(refund.credit);
}

void QueueActor::on(ConsumerRunning consumer) {
  is_consumer_running_ = consumer.is_running;
  work();
}

void QueueActor::on(host::Committed) {
  awaits_commit_.reset();
  work();
}

void QueueActor::on(host::Accepted) {
  SLUICE_ASSERT(awaits_accepted_);
  awaits_accepted_ = false;
  work();
}

void QueueActor::on(host::WakeupTimer::Fired fired) {
  timer_.on(fired);
  work();
}

void QueueActor::await_commit(bool is_urgent) {
  if (awaits_commit_ >= is_urgent) return;
  awaits_commit_ = is_urgent;
  runtime_.committer.send(commit::Committer::AwaitCommit{[self = self_] { self.send(host::Committed{}); }, is_urgent});
}

void QueueActor::work() {
  awaited_ = {};
  if (runtime_.is_pausing_or_stopping()) return;
  if (expire_after_) expire();
  serve();

  const bool holds_ready = ready_.forget_committed();
  if (delayed_.forget_committed() || holds_ready) await_commit(false);

  const SpillingQueue::Item* delayed = delayed_.front();
  if (delayed == nullptr || !is_consumer_running_ || state_.is_given_up) return;
  const TimePoint now = runtime_.environment.now();
  if (delayed->entry.due() <= now) return;
  awaited_ = host::ActivityCounter::Token(runtime_.actors.activity());
  timer_.set(self_, delayed->entry.due(), now);
}

SpillingQueue* QueueActor::next_lane() {
  const SpillingQueue::Item* delayed = state_.is_given_up ? nullptr : delayed_.front();
  if (delayed != nullptr && delayed->entry.due() <= runtime_.environment.now()) return &delayed_;
  return ready_.front() != nullptr ? &ready_ : nullptr;
}

void QueueActor::serve() {
  for (; wanted_leases_ > 0; --wanted_leases_) {
    SpillingQueue* lane = next_lane();
    if (lane == nullptr) return;

    // Small entries are leased together, so a batch that routing has thinned out grows again.
    const std::size_t share = (lane->entries_in_memory() + endpoints_.consumer_tasks - 1) / endpoints_.consumer_tasks;
    std::deque<store::QueueEntry> entries;
    std::size_t count = 0;
    std::size_t bytes = 0;
    while (entries.size() < share && (entries.empty() || next_lane() == lane)) {
      const SpillingQueue::Item& next = *lane->front();
      count += next.entry.length() - next.entry.cursor.taken;
      bytes += next.memory_bytes;
      if (!entries.empty() && (count > lease_flowfiles_ || bytes > runtime_.budget.batch_bytes)) break;
      if (endpoints_.committed_only && next.entry.sequence() > runtime_.committed_sequence) {
        await_commit(true);
        break;
      }
      entries.push_back(lane->take_front());
    }
    if (entries.empty()) return;
    endpoints_.lease(std::move(entries));
  }
}

void QueueActor::schedule_expiry(const store::QueueEntry& entry) {
  // A search reads the whole queue, so they are spaced out. The consumer drops what has expired in between.
  const TimePoint time = std::max(last_entered(entry) + *expire_after_, last_search_ + *expire_after_ / 16);
  next_search_ = std::min(next_search_.value_or(time), time);
}

void QueueActor::expire() {
  if (awaits_accepted_) return;
  const TimePoint now = runtime_.environment.now();
  if (!ready_from_ && !delayed_from_) {
    if (!next_search_ || *next_search_ > now) return timer_.set(self_, next_search_, now);
    next_search_.reset();
    last_search_ = now;
    ready_from_ = delayed_from_ = "";
  }

  const auto has_expired = [&](const store::QueueEntry& entry) {
    if (!entry.cursor.position.empty()) return false;  // half split: the rest must follow
    if (last_entered(entry) + *expire_after_ <= now) return true;
    schedule_expiry(entry);
    return false;
  };
  transactions::Transaction transaction{.on_accepted = [self = self_] { self.send(host::Accepted{}); }};
  Batch expired;
  for (const store::QueueEntry& entry :
       ready_from_ ? ready_.take_if(ready_from_, has_expired) : delayed_.take_if(delayed_from_, has_expired)) {
    expired.append(transaction.progress.emplace_back(transactions::InputProgress::all_of(state_, entry)).taken);
  }
  awaits_accepted_ = true;
  if (expired.empty()) return self_.send(host::Accepted{});
  runtime_.logger.info("{} expired {}", expired.size(), state_.name.where());
  transaction.drops.push_back(
      {transactions::Drop::Kind::expired, runtime_.flow.nodes[*state_.processor].name, "expired", std::move(expired)});
  runtime_.submit(std::move(transaction));
}

}  // namespace sluice::queues
