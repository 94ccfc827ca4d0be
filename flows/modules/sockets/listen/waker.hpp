#pragma once

// A thread that asks the engine for a poll when a descriptor has input, or after a time.

#include <array>
#include <functional>
#include <thread>
#include <utility>

#include <sluice/flows/modules/sockets/listen/epoll.hpp>

namespace sluice::sockets_module {

/// Each request wakes once. The descriptor must outlive it.
class Waker {
 public:
  Waker(int input, std::function<void()> wake) : input_(input), wake_(std::move(wake)) {
    epoll_.add(input_, EPOLLONESHOT);
    epoll_.add(timer_.descriptor(), EPOLLIN);
    epoll_.add(ending_.descriptor(), EPOLLIN);
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  void wake_on_input() const { epoll_.change(input_, EPOLLIN | EPOLLONESHOT); }

  /// Replaces an earlier time.
  void wake_after(Duration delay) const { timer_.set(delay); }

 private:
  void run(const std::stop_token& stop) const {
    const std::stop_callback on_stop(stop, [this] { ending_.set(); });
    std::array<epoll_event, 3> events{};
    while (!stop.stop_requested()) {
      epoll_.ready(events, true);
      timer_.clear();
      if (!stop.stop_requested()) wake_();
    }
  }

  int input_;
  std::function<void()> wake_;
  PollableTimer timer_;
  net::PollableEvent ending_;
  Epoll epoll_;
  std::jthread thread_;
};

}  // namespace sluice::sockets_module
