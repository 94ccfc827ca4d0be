#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace sluice::api {

/// A pool of threads that take jobs in order, and are started on demand. The destructor waits for the jobs in progress.
/// Thread-safe.
class WorkerPool {
 public:
  explicit WorkerPool(std::size_t threads) : most_threads_(threads) {}

  /// Drops the job if too many are waiting.
  void post(std::function<void()> job) {
    constexpr std::size_t most_waiting = 64;
    const std::lock_guard lock(mutex_);
    if (jobs_.size() >= most_waiting) return;
    jobs_.push_back(std::move(job));
    if (jobs_.size() > idle_ && threads_.size() < most_threads_) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
    posted_.notify_one();
  }

 private:
  void work(const std::stop_token& stop) {
    for (std::unique_lock lock(mutex_);; lock.lock()) {
      ++idle_;
      posted_.wait(lock, stop, [&] { return !jobs_.empty(); });
      --idle_;
      if (stop.stop_requested()) return;
      const std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job();
    }
  }

  const std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> jobs_;
  std::size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace sluice::api
