#pragma once

#include <functional>

#include <sluice/actors/host/wakeup_timer.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice {

/// Gives disk space back, on a thread of its own, as freeing a large file takes long. The flow may be idle meanwhile.
class Sweeper {
 public:
  struct Sweep {};

  /// `on_swept` is called on that thread.
  Sweeper(Runtime& runtime, std::function<void()> on_swept);

  const Address<Sweeper>& address() const { return self_; }

  void on(Sweep);
  void on(const Alarm::Rang& rang);

 private:
  /// Names the records that were set aside as damaged, until their quarantine is removed.
  void report_losses();

  Runtime& runtime_;
  Mailbox mailbox_{runtime_.stage, Thread::own};
  Address<Sweeper> self_{*this, mailbox_};
  std::function<void()> on_swept_;
  Alarm alarm_;
  bool has_failed_ = false;  ///< the last sweep
  bool has_losses_ = true;
};

}  // namespace sluice
