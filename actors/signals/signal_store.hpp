#pragma once

#include <functional>
#include <optional>

#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/host/wakeup_timer.hpp>
#include <sluice/actors/signals/wait_coordinator.hpp>

namespace sluice::signals {

/// The actor that owns the signals and the descendant counts. Transactions that bear on them pass through it on their
/// way to the committer.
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
  bool counts_descendants() const { return waiting_.counts_descendants(); }

  const host::Address<SignalStore>& address() const { return self_; }

  void on(transactions::Transaction transaction);
  void on(host::Start) { work(); }
  void on(host::Stalled);
  void on(host::Accepted);
  void on(host::WakeupTimer::Fired rang);

 private:
  /// Does what is due, or sets the alarm for when something will be.
  void work();

  const Context context_;
  host::Mailbox mailbox_{context_.actors, host::Thread::pooled};
  host::Address<SignalStore> self_{*this, mailbox_};
  WaitCoordinator waiting_;

  /// What ran out of time while the engine was down gets a grace, in which the flowfiles that were queued can finish.
  const TimePoint started_;
  std::optional<TimePoint> grace_until_;
  host::WakeupTimer alarm_;
  bool awaits_accepted_ = false;
};

}  // namespace sluice::signals
