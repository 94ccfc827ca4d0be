#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include <sluice/flows/base/units.hpp>

namespace sluice::coordination {

/// Tells one thread that there may be something new. A ring is kept until that thread waits. Thread-safe.
class AutoResetEvent {
 public:
  void set() {
    const std::lock_guard lock(mutex_);
    has_rung_ = true;
    rung_.notify_all();
  }

  /// Returns at a ring, after `limit` or when a stop is requested.
  void wait(std::optional<Duration> limit = std::nullopt, std::stop_token stop = {}) {
    std::unique_lock lock(mutex_);
    const auto has_rung = [this] { return has_rung_; };
    limit ? rung_.wait_for(lock, stop, *limit, has_rung) : rung_.wait(lock, stop, has_rung);
    has_rung_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any rung_;
  bool has_rung_ = false;
};

}  // namespace sluice::coordination
