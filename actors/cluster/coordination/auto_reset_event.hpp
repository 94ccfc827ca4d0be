#pragma once

// Wakes a thread that sleeps until there is something for it to do.

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include <sluice/flows/base/units.hpp>

namespace sluice::coordination {

/// An event for one waiting thread. It stays set until a wait() returns. Thread-safe.
class AutoResetEvent {
 public:
  void set() {
    const std::lock_guard lock(mutex_);
    is_set_ = true;
    changed_.notify_all();
  }

  /// Returns when it is set, after `limit` or when a stop is requested.
  void wait(std::optional<Duration> limit = std::nullopt, std::stop_token stop = {}) {
    std::unique_lock lock(mutex_);
    const auto is_set = [this] { return is_set_; };
    limit ? changed_.wait_for(lock, stop, *limit, is_set) : changed_.wait(lock, stop, is_set);
    is_set_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_set_ = false;
};

}  // namespace sluice::coordination
