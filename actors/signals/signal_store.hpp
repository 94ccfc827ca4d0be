#pragma once

// The actor that owns the signals of Wait and Notify, and the counts of descendants. A transaction that affects them
// passes through this actor on its way to the committer, so the counts commit together with the moves that caused them.

#include <functional>
#include <optional>

#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/host/wakeup_timer.hpp>
#include <sluice/actors/signals/wait_coordinator.hpp>

namespace sluice::signals {

class SignalStore {
 public:
  /// What the references point to must outlive the signal store.
  struct Context {
    const store::Store& store;
    const store::Topology& topology;
    transactions::QueueStates& queues;
    Duration signal_retention;
    Environment& environment;
    host::ActorGroup& actors;
    spdlog::logger& logger;
    host::Address<commit::Committer> committer;

    /// While this holds, the signal store only passes transactions on, and lets nothing expire.
    std::function<bool()> is_pausing_or_stopping;
  };

  explicit SignalStore(Context context);

  /// See WaitCoordinator::counts_descendants(). It never changes.
  bool counts_descendants() const { return coordinator_.counts_descendants(); }

  const host::Address<SignalStore>& address() const { return self_; }

  void on(transactions::Transaction transaction);
  void on(host::Start) { work(); }
  void on(host::Stalled);
  void on(host::Accepted);
  void on(host::WakeupTimer::Fired fired);

 private:
  /// Does the work that is due, or sets the timer for when there will be some.
  void work();

  const Context context_;
  host::Mailbox mailbox_{context_.actors, host::Thread::pooled};
  host::Address<SignalStore> self_{*this, mailbox_};
  WaitCoordinator coordinator_;

  /// Waits that expired while the engine was down get a grace period, in which the queued flowfiles can still release
  /// them.
  const TimePoint started_;
  std::optional<TimePoint> grace_until_;
  host::WakeupTimer timer_;
  bool awaits_accepted_ = false;
};

}  // namespace sluice::signals
