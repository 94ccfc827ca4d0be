#pragma once

// The actor that deletes content that no flowfile needs any more. It has a thread of its own, because deleting a large
// file takes long, and it does not keep the flow from being idle.

#include <functional>

#include <sluice/actors/host/wakeup_timer.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice::engine {

class ContentSweeper {
 public:
  struct Sweep {};

  /// `on_swept` is called on the sweeper's thread after each sweep.
  ContentSweeper(runtime::Runtime& runtime, std::function<void()> on_swept);

  const host::Address<ContentSweeper>& address() const { return self_; }

  void on(Sweep);
  void on(const host::WakeupTimer::Fired& fired);

 private:
  /// Reports the records that were quarantined as damaged, as a trouble, until the operator removes the quarantine.
  void report_quarantine();

  runtime::Runtime& runtime_;
  host::Mailbox mailbox_{runtime_.actors, host::Thread::dedicated};
  host::Address<ContentSweeper> self_{*this, mailbox_};
  std::function<void()> on_swept_;
  host::WakeupTimer timer_;
  bool has_failed_ = false;  ///< the last sweep
  bool has_quarantine_ = true;
};

}  // namespace sluice::engine
