#include <chrono>
#include <utility>

#include <sluice/actors/host/run_queue.hpp>

namespace sluice::host {
namespace {

/// The longest that a job waits while a thread is idle.
constexpr auto timed_sleep = std::chrono::microseconds(200);

thread_local RunQueue* queue_of_this_thread = nullptr;

}  // namespace

void RunQueue::push(caf::resumable* job, bool is_spare) {
  std::unique_lock lock(mutex_);
  (is_spare ? spare_jobs_ : jobs_).push_back(job);
  if (has_timed_sleeper_ && !is_spare && queue_of_this_thread == this) return;
  lock.unlock();
  has_jobs_.notify_one();
}

caf::resumable* RunQueue::take() {
  std::deque<caf::resumable*>& jobs = jobs_.empty() ? spare_jobs_ : jobs_;
  caf::resumable* job = jobs.front();
  jobs.pop_front();
  return job;
}

caf::resumable* RunQueue::pop() {
  std::unique_lock lock(mutex_);
  if (std::exchange(queue_of_this_thread, this) == this) --busy_threads_;
  for (bool has_timed_out = false; is_empty();) {
    if (has_timed_out || has_timed_sleeper_ || busy_threads_ == 0) {
      has_jobs_.wait(lock);
      has_timed_out = false;
    } else {
      has_timed_sleeper_ = true;
      has_timed_out = has_jobs_.wait_for(lock, timed_sleep) == std::cv_status::timeout;
      has_timed_sleeper_ = false;
    }
  }
  ++busy_threads_;
  caf::resumable* job = take();
  const bool leaves_jobs_unwatched = !is_empty() && !has_timed_sleeper_;
  lock.unlock();
  if (leaves_jobs_unwatched) has_jobs_.notify_one();
  return job;
}

caf::resumable* RunQueue::try_pop() {
  const std::lock_guard lock(mutex_);
  return is_empty() ? nullptr : take();
}

void RunQueue::hand_over_waiting_jobs() {
  RunQueue* queue = queue_of_this_thread;
  if (queue == nullptr) return;
  std::unique_lock lock(queue->mutex_);
  if (queue->is_empty()) return;
  lock.unlock();
  queue->has_jobs_.notify_one();
}

}  // namespace sluice::host
