#pragma once

// Keeps a link between batches. Meanwhile a thread takes what the receiver answers, and closes the link once the
// receiver has closed it or it has been idle for too long.

#include <array>
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <sluice/flows/modules/sockets/send/link.hpp>
#include <sluice/flows/sdk/socket_calls.hpp>

namespace sluice::sockets_module {

class IdleLink {
 public:
  /// With zero, a link never expires.
  explicit IdleLink(Duration expiration)
      : expiration_(expiration > Duration{} ? expiration : Duration::max()),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void put(std::unique_ptr<Link> link) {
    const std::lock_guard lock(mutex_);
    link_ = std::move(link);
    idle_since_ = Clock::now();
    changed_.set();
  }

  /// Null if it has none.
  std::unique_ptr<Link> take() {
    const std::lock_guard lock(mutex_);
    changed_.set();
    return std::move(link_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { changed_.set(); });
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.clear();
      if (stop.stop_requested()) return;
      const Duration left = expiration_ - (Clock::now() - idle_since_);
      if (link_ && (left <= Duration{} || !link_->is_usable())) link_.reset();
      std::array<pollfd, 2> watched{
          {{changed_.descriptor(), POLLIN}, {link_ ? link_->input_descriptor() : -1, POLLIN}}};
      const Duration wait = link_ ? left : Duration::max();
      lock.unlock();
      net::await_any(watched, wait);
    }
  }

  const Duration expiration_;
  net::PollableEvent changed_;
  std::mutex mutex_;
  std::unique_ptr<Link> link_;
  Clock::time_point idle_since_ = Clock::now();
  std::jthread thread_;
};

}  // namespace sluice::sockets_module
