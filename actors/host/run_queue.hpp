#pragma once

// The actors that wait for a thread of the pool, and the rule for waking one.
//
// Waking a thread costs more than handling most messages, and a flowfile's way through one processor takes about eight.
// So a thread that runs out of work first sleeps for a fixed moment, and meanwhile the pool's other threads do not wake
// it: they mostly get to their own messages sooner. After that it sleeps until it is woken, so an idle pool costs
// nothing.

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>

namespace caf {
class resumable;
}

namespace sluice::host {

/// Thread-safe.
class RunQueue {
 public:
  /// A spare job is taken only when no other is waiting.
  void push(caf::resumable* job, bool is_spare);

  /// For the pool's threads. Waits for the next job.
  caf::resumable* pop();

  /// Null if there is none.
  caf::resumable* try_pop();

  /// If this is a thread of a pool, has another one take the jobs that are waiting.
  static void hand_over_waiting_jobs();

 private:
  bool is_empty() const { return jobs_.empty() && spare_jobs_.empty(); }
  caf::resumable* take();

  std::mutex mutex_;
  std::condition_variable has_jobs_;
  std::deque<caf::resumable*> jobs_;
  std::deque<caf::resumable*> spare_jobs_;
  std::size_t busy_threads_ = 0;
  bool has_timed_sleeper_ = false;
};

}  // namespace sluice::host
