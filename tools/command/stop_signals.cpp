#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <sluice/tools/command/exit_code.hpp>
#include <sluice/tools/command/stop_signals.hpp>

namespace sluice::command {
namespace {

sigset_t stop_set() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  return set;
}

sigset_t with_hangup(sigset_t set) {
  sigaddset(&set, SIGHUP);
  return set;
}

[[noreturn]] void exit_at_once(ExitCode code) {
  constexpr std::string_view message = "\nsluice: stopping at once; the next run resumes the unfinished work\n";
  // A log that no one reads may be the very reason why the stop is late.
  pollfd log{STDERR_FILENO, POLLOUT, 0};
  if (poll(&log, 1, 0) == 1) std::ignore = write(STDERR_FILENO, message.data(), message.size());
  std::_Exit(static_cast<int>(code));
}

}  // namespace

StopSignals::StopSignals() {
  const sigset_t set = with_hangup(stop_set());
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  watcher_ = std::thread([this] { watch(); });
}

StopSignals::~StopSignals() {
  {
    // The watcher takes the lock before it ends, so the signal finds it alive.
    const std::lock_guard lock(mutex_);
    finished_ = true;
    pthread_kill(watcher_.native_handle(), SIGINT);
  }
  watcher_.join();
}

bool StopSignals::requested(Duration wait) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, wait, [this] { return requested_ || wants_reload_; });
  return requested_;
}

bool StopSignals::take_reload() {
  const std::lock_guard lock(mutex_);
  return std::exchange(wants_reload_, false);
}

void StopSignals::accept_late_stop() {
  const std::lock_guard lock(mutex_);
  accepts_late_stop_ = true;
}

void StopSignals::watch() {
  const sigset_t set = stop_set();
  const sigset_t all = with_hangup(set);
  for (int number = 0; sigwait(&all, &number) == 0 && number == SIGHUP;) {
    const std::lock_guard lock(mutex_);
    wants_reload_ = true;
    changed_.notify_all();
  }
  std::unique_lock lock(mutex_);
  if (finished_) return;
  requested_ = true;
  lock.unlock();
  changed_.notify_all();

  // timeout(1) signals the process and then its group, so a repeat that comes at once is no second request.
  const auto repeats_until = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  const timespec grace{1, 800'000'000};
  for (;;) {
    const bool is_repeated = sigtimedwait(&set, nullptr, &grace) >= 0;
    const bool interrupted = !is_repeated && errno == EINTR;
    const std::lock_guard guard(mutex_);
    if (finished_) return;
    if (interrupted || std::chrono::steady_clock::now() <= repeats_until) continue;
    exit_at_once(accepts_late_stop_ && !is_repeated ? ExitCode::fine : ExitCode::failed);
  }
}

}  // namespace sluice::command
