#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/queues/queue_actor.hpp>

namespace sluice::queues {
namespace {

SpillingQueue::Limits limits_of(const runtime::Runtime& runtime) {
  return {runtime.flow.settings.swap_threshold, runtime.budget.queue_bytes};
}

/// When the youngest of what is left of the parcel entered the flow.
TimePoint last_entered(const store::QueueEntry& parcel) {
  TimePoint last;
  std::size_t end = 0;
  for (const Siblings& group : parcel.batch->groups()) {
    end += group.count;
    if (end > parcel.cursor.taken) last = std::max(last, group.traits->entered);
  }
  return last;
}

}  // namespace

QueueActor::QueueActor(runtime::Runtime& runtime, transactions::QueueState& place, Endpoints ends)
    : runtime_(runtime),
      place_(place),
      ends_(std::move(ends)),
      ready_(runtime.store, place.records, store::QueueEntry::ready_lane, limits_of(runtime),
             runtime.committed_sequence),
      delayed_(runtime.store, place.records, store::QueueEntry::delayed_lane, limits_of(runtime),
               runtime.committed_sequence),
      expire_after_(place.expire_after) {
  place.actor = {*this, mailbox_};
}

void QueueActor::reconfigure(Endpoints ends) {
  ends_ = std::move(ends);
  ready_.reload(limits_of(runtime_));
  delayed_.reload(limits_of(runtime_));
}

void QueueActor::on(host::Start) {
  if (expire_after_) next_search_ = TimePoint{};
  work();
}

void QueueActor::on(Update update) {
  for (const std::string& key : update.finished) shelf_of(key).finish(key, update.sequence);
  for (store::QueueEntry& parcel : update.entries) {
    if (expire_after_) note_entered(parcel);
    SpillingQueue& shelf = shelf_of(parcel.key);
    shelf.add(std::move(parcel), update.sequence);
  }
  ready_.catch_up(update.sequence);
  delayed_.catch_up(update.sequence);
  on(Refund{update.credit});
  work();
}

void QueueActor::on(Demand demand) {
  wanted_ += demand.leases;
  lease_flowfiles_ = demand.flowfiles;
  work();
}

void QueueActor::on(Refund refund) {
  if (ends_.give_credit && refund.credit.count > 0) ends_.give_credit(refund.credit);
}

void QueueActor::on(ConsumerRunning attended) {
  is_attended_ = attended.is_running;
  work();
}

void QueueActor::on(host::Committed) {
  awaits_commit_.reset();
  work();
}

void QueueActor::on(host::Accepted) {
  awaits_accepted_ = false;
  work();
}

void QueueActor::on(host::WakeupTimer::Fired rang) {
  alarm_.on(rang);
  work();
}

void QueueActor::await_commit(bool hurry) {
  if (awaits_commit_ >= hurry) return;
  awaits_commit_ = hurry;
  runtime_.committer.send(commit::Committer::AwaitCommit{[self = self_] { self.send(host::Committed{}); }, hurry});
}

void QueueActor::work() {
  awaited_ = {};
  if (runtime_.is_pausing_or_stopping()) return;
  if (expire_after_) expire();
  serve();

  const bool holds_ready = ready_.forget_committed();
  if (delayed_.forget_committed() || holds_ready) await_commit(false);

  const SpillingQueue::Item* delayed = delayed_.front();
  if (delayed == nullptr || !is_attended_ || place_.is_given_up) return;
  const TimePoint now = runtime_.environment.now();
  if (delayed->entry.due() <= now) return;
  awaited_ = host::ActivityCounter::Token(runtime_.actors.activity());
  alarm_.set(self_, delayed->entry.due(), now);
}

SpillingQueue* QueueActor::next_shelf() {
  const SpillingQueue::Item* delayed = place_.is_given_up ? nullptr : delayed_.front();
  if (delayed != nullptr && delayed->entry.due() <= runtime_.environment.now()) return &delayed_;
  return ready_.front() != nullptr ? &ready_ : nullptr;
}

void QueueActor::serve() {
  for (; wanted_ > 0; --wanted_) {
    SpillingQueue* shelf = next_shelf();
    if (shelf == nullptr) return;

    // Small parcels go out together, so a batch that routing has thinned out grows again.
    const std::size_t share = (shelf->entries_in_memory() + ends_.consumer_tasks - 1) / ends_.consumer_tasks;
    std::deque<store::QueueEntry> parcels;
    std::size_t count = 0;
    std::size_t bytes = 0;
    while (parcels.size() < share && (parcels.empty() || next_shelf() == shelf)) {
      const SpillingQueue::Item& next = *shelf->front();
      count += next.entry.length() - next.entry.cursor.taken;
      bytes += next.memory_bytes;
      if (!parcels.empty() && (count > lease_flowfiles_ || bytes > runtime_.budget.batch_bytes)) break;
      if (ends_.committed_only && next.entry.sequence() > runtime_.committed_sequence) {
        await_commit(true);
        break;
      }
      parcels.push_back(shelf->take_front());
    }
    if (parcels.empty()) return;
    ends_.lease(std::move(parcels));
  }
}

void QueueActor::note_entered(const store::QueueEntry& parcel) {
  // A search reads the whole queue, so they are spaced out. The consumer drops what has expired in between.
  const TimePoint time = std::max(last_entered(parcel) + *expire_after_, last_search_ + *expire_after_ / 16);
  next_search_ = std::min(next_search_.value_or(time), time);
}

void QueueActor::expire() {
  if (awaits_accepted_) return;
  const TimePoint now = runtime_.environment.now();
  if (!ready_from_ && !delayed_from_) {
    if (!next_search_ || *next_search_ > now) return alarm_.set(self_, next_search_, now);
    next_search_.reset();
    last_search_ = now;
    ready_from_ = delayed_from_ = "";
  }

  const auto has_expired = [&](const store::QueueEntry& parcel) {
    if (!parcel.cursor.position.empty()) return false;  // half split: the rest must follow
    if (last_entered(parcel) + *expire_after_ <= now) return true;
    note_entered(parcel);
    return false;
  };
  transactions::Transaction transaction{.on_accepted = [self = self_] { self.send(host::Accepted{}); }};
  Batch expired;
  for (const store::QueueEntry& parcel :
       ready_from_ ? ready_.take_if(ready_from_, has_expired) : delayed_.take_if(delayed_from_, has_expired)) {
    expired.append(transaction.progress.emplace_back(transactions::InputProgress::all_of(place_, parcel)).taken);
  }
  awaits_accepted_ = true;
  if (expired.empty()) return self_.send(host::Accepted{});
  runtime_.logger.info("{} expired {}", expired.size(), place_.name.where());
  transaction.drops.push_back(
      {transactions::Drop::Kind::expired, runtime_.flow.nodes[*place_.processor].name, "expired", std::move(expired)});
  runtime_.submit(std::move(transaction));
}

}  // namespace sluice::queues
