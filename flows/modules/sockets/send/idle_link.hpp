#pragma once

// Keeps a link between batches, and closes it once it has been idle for too long.

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <sluice/flows/modules/sockets/send/link.hpp>

namespace sluice::sockets_module {

class IdleLink {
 public:
  /// With zero, a link is kept for ever.
  explicit IdleLink(Duration expiration) : expiration_(expiration) {
    if (expiration > Duration{}) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  void put(std::unique_ptr<Link> link) {
    const std::lock_guard lock(mutex_);
    link_ = std::move(link);
    idle_since_ = Clock::now();
    if (!is_timing_) changed_.notify_one();
  }

  /// Null if it has none.
  std::unique_ptr<Link> take() {
    const std::lock_guard lock(mutex_);
    return std::move(link_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return link_ != nullptr; }) && !stop.stop_requested()) {
      is_timing_ = true;
      const Duration left = std::min<Duration>(expiration_ - (Clock::now() - idle_since_), std::chrono::hours(1));
      changed_.wait_for(lock, stop, left, [] { return false; });
      is_timing_ = false;
      if (Clock::now() - idle_since_ >= expiration_) link_.reset();
    }
  }

  const Duration expiration_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::unique_ptr<Link> link_;
  Clock::time_point idle_since_;
  bool is_timing_ = false;
  std::jthread thread_;
};

}  // namespace sluice::sockets_module
