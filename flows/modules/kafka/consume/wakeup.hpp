#pragma once

// Lets a thread sleep until another has news for it.

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <utility>

#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {

/// A notify() that comes while no one waits ends the next wait. Thread-safe.
class Wakeup {
 public:
  void notify() {
    {
      const std::lock_guard lock(mutex_);
      is_set_ = true;
    }
    changed_.notify_one();
  }

  /// Returns whether it was notified.
  bool wait_for(Duration limit, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, limit, [this] { return is_set_; });
    return std::exchange(is_set_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_set_ = false;
};

}  // namespace sluice::kafka_module
