#include <utility>

#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/processors/disk_gate.hpp>

namespace sluice::processors {
namespace {

/// An input that did not fit may have been taken away, so after this many ticks the source looks again.
constexpr std::size_t ticks_until_retry = 20;

}  // namespace

DiskGate::DiskGate(runtime::Runtime& runtime, std::size_t node, host::Mailbox& mailbox, const host::Worker& worker,
                   std::function<void(const std::string&)> on_change)
    : runtime_(runtime), self_(*this, mailbox), worker_(worker), on_change_(std::move(on_change)) {
  rebind(node);
}

void DiskGate::rebind(std::size_t node) { downstream_.emplace(runtime_, node); }

/// Queues count as idle until there is room for their whole backlog again.
Backlog DiskGate::read_backlog() {
  Backlog backlog = downstream_->backlog();
  if (unchanged_ticks_ >= ticks_until_idle &&
      !runtime_.store.is_low_on_space({.bytes = wanted_bytes_, .backlog = backlog}))
    unchanged_ticks_ = 0;
  const bool is_idle = unchanged_ticks_ >= ticks_until_idle;
  if (is_idle) backlog = when_idle(backlog);
  const std::lock_guard lock(backlog_mutex_);
  if (std::exchange(backlog_, backlog).bytes != backlog.bytes) unchanged_ticks_ = is_idle ? ticks_until_idle : 0;
  return backlog;
}

bool DiskGate::try_pass() {
  if (is_closed_ || is_checking_) return false;
  if (!runtime_.store.is_low_on_space({.backlog = read_backlog()})) return true;
  check();
  return false;
}

void DiskGate::close(const NoRoom& refusal) {
  wanted_bytes_ = refusal.wanted().bytes;
  ticks_ = 0;
  is_closed_ = true;
  check();  // what the failed poll had copied is free again
}

bool DiskGate::admits() {
  if (is_closed_) return false;
  std::unique_lock lock(backlog_mutex_);
  const SpaceRequest request{.backlog = backlog_};
  lock.unlock();
  if (!runtime_.store.shortage(request, runtime_.stop.get_token())) return true;
  self_.send(Freed{});
  return false;
}

void DiskGate::note_freed() const {
  if (is_closed_) self_.send(Freed{});
}

// The flow has drained as far as it can, so a single pass ends here unless the last commit makes room.
void DiskGate::on(host::Stalled) {
  if (is_closed_) runtime_.committer.send(commit::Committer::AwaitCommit{[self = self_] { self.send(Freed{}); }});
}

void DiskGate::note_blocked() {
  if (!is_closed_) return;
  unchanged_ticks_ = ticks_until_idle;
  read_backlog();
  unchanged_ticks_ = ticks_until_reported;
  check();
}

void DiskGate::on(Freed) { check(); }

void DiskGate::on(Tick) {
  has_timer_ = false;
  ++unchanged_ticks_;
  if (++ticks_ >= ticks_until_retry) wanted_bytes_ = 0;
  if (is_closed_) check();
}

void DiskGate::check() {
  if (runtime_.stop.stop_requested()) return;
  is_check_stale_ = is_checking_;
  if (std::exchange(is_checking_, true)) return;
  worker_.address().send([this, request = SpaceRequest{.bytes = wanted_bytes_, .backlog = read_backlog()}] {
    std::optional<std::string> shortage = runtime_.store.shortage(request, runtime_.stop.get_token());
    const bool is_for_backlog = shortage && !runtime_.store.is_low_on_space({request.bytes});
    self_.send(Checked{std::move(shortage), is_for_backlog});
  });
}

void DiskGate::on(const Checked& checked) {
  is_checking_ = false;
  is_closed_ = checked.shortage.has_value();
  if (!is_closed_) wanted_bytes_ = 0;
  if (is_closed_ && is_check_stale_) check();
  if (is_closed_ && !std::exchange(has_timer_, true)) self_.send_after(tick_interval, Tick{});
  const bool is_ordinary = checked.is_for_backlog && unchanged_ticks_ < ticks_until_reported;
  on_change_(is_ordinary ? "" : checked.shortage.value_or(""));
}

}  // namespace sluice::processors
