#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include <sluice/flows/base/units.hpp>

namespace sluice::command {

/// Turns SIGINT and SIGTERM into a request to stop, and SIGHUP into a request to reload. If the object still exists 1.8
/// s after a stop was requested, or a second signal arrives, it ends the process, which is as safe as any crash.
/// Construct it before any other thread, since threads inherit its signal mask. Thread-safe.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();

  /// Whether a stop was requested. Waits up to `wait` for a stop or a reload.
  bool requested(Duration wait = {});

  /// Whether a reload has been asked for since the last call.
  bool take_reload();

  /// Says that only the commit of the work in progress is left. If that outlasts the 1.8 s, the process still ends, but
  /// with the exit code 0: it has stopped as asked, and the next run repeats what did not commit.
  void accept_late_stop();

 private:
  void watch();

  std::mutex mutex_;
  std::condition_variable changed_;
  bool requested_ = false;
  bool wants_reload_ = false;
  bool accepts_late_stop_ = false;
  bool finished_ = false;
  std::thread watcher_;
};

}  // namespace sluice::command
