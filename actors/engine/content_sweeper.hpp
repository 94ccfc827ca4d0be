#pragma once

#include <functional>

#include <sluice/actors/host/wakeup_timer.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice::engine {

/// Gives disk space back, on a thread of its own, as freeing a large file takes long. The flow may be idle meanwhile.
class ContentSweeper {
 public:
  struct Sweep {};

  /// `on_swept` is called on that thread.
  ContentSweeper(runtime::Runtime& runtime, std::function<void()> on_swept);

  const host::Address<ContentSweeper>& address() const { return self_; }

  void on(Sweep);
  void on(const host::WakeupTimer::Fired& rang);

 private:
  /// Names the records that were set aside as damaged, until their quarantine is removed.
  void report_losses();

  runtime::Runtime& runtime_;
  host::Mailbox mailbox_{runtime_.actors, host::Thread::dedicated};
  host::Address<ContentSweeper> self_{*this, mailbox_};
  std::function<void()> on_swept_;
  host::WakeupTimer alarm_;
  bool has_failed_ = false;  ///< the last sweep
  bool has_losses_ = true;
};

}  // namespace sluice::engine
