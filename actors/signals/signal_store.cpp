#include <algorithm>

#include <sluice/actors/signals/signal_store.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::signals {
namespace {

/// The grace period ends sooner if the flow falls idle.
constexpr Duration longest_grace = std::chrono::minutes(10);

}  // namespace

SignalStore::SignalStore(Context context)
    : context_(std::move(context)),
      coordinator_(context_.store, context_.topology, context_.queues, context_.signal_retention, context_.environment,
                   context_.logger),
      started_(context_.environment.now()) {
  if (coordinator_.next_work({}).value_or(TimePoint::max()) <= started_) grace_until_ = started_ + longest_grace;
}

void SignalStore::on(transactions::Transaction transaction) {
  const bool may_have_work = coordinator_.apply(transaction, context_.environment.now());
  context_.committer.send(std::move(transaction));
  if (may_have_work) work();
}

void SignalStore::on(host::Stalled) {
  coordinator_.forget_committed();
  if (std::exchange(grace_until_, std::nullopt)) work();
}

void SignalStore::on(host::Accepted) {
  SLUICE_ASSERT(awaits_accepted_);
  awaits_accepted_ = false;
  work();
}

void SignalStore::on(host::WakeupTimer::Fired fired) {
  timer_.on(fired);
  work();
}

void SignalStore::work() {
  if (awaits_accepted_ || context_.is_pausing_or_stopping()) return;
  const TimePoint now = context_.environment.now();
  if (grace_until_ && now >= *grace_until_) grace_until_.reset();
  const TimePoint from = grace_until_ ? started_ + Duration(1) : TimePoint{};

  const std::optional<TimePoint> next = coordinator_.next_work(from);
  if (!next || *next > now) {
    timer_.set(self_, grace_until_ ? std::min(next.value_or(*grace_until_), *grace_until_) : next, now);
    return;
  }
  transactions::Transaction transaction = coordinator_.work(from, now);
  transaction.on_accepted = [self = self_] { self.send(host::Accepted{}); };
  awaits_accepted_ = true;
  context_.committer.send(std::move(transaction));
}

}  // namespace sluice::signals
