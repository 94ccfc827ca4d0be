#pragma once

#include <optional>

#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/host/wakeup_timer.hpp>
#include <sluice/actors/runtime/runtime.hpp>
#include <sluice/actors/signals/wait_coordinator.hpp>

namespace sluice {

/// The actor that owns the signals and the descendant counts. Transactions that bear on them pass through it on their
/// way to the committer.
class SignalStore {
 public:
  explicit SignalStore(Runtime& runtime);

  const Address<SignalStore>& address() const { return self_; }

  void on(Transaction transaction);
  void on(Start) { work(); }
  void on(Stalled);
  void on(Accepted);
  void on(WakeupTimer::Fired rang);

 private:
  /// Does what is due, or sets the alarm for when something will be.
  void work();

  Runtime& runtime_;
  Mailbox mailbox_{runtime_.actors, Thread::pooled};
  Address<SignalStore> self_{*this, mailbox_};
  WaitCoordinator waiting_;

  /// What ran out of time while the engine was down gets a grace, in which the flowfiles that were queued can finish.
  const TimePoint started_;
  std::optional<TimePoint> grace_until_;
  WakeupTimer alarm_;
  bool awaits_accepted_ = false;
};

}  // namespace sluice
