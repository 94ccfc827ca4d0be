#pragma once

// Waiting for many descriptors, and for a time.

#include <algorithm>
#include <cstdint>
#include <span>

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <sluice/flows/sdk/socket_calls.hpp>

namespace sluice::sockets_module {

/// Its events name their descriptor in `data.fd`. Thread-safe.
class Epoll {
 public:
  void add(int watched, std::uint32_t events) const { control(EPOLL_CTL_ADD, watched, events); }
  void change(int watched, std::uint32_t events) const { control(EPOLL_CTL_MOD, watched, events); }

  /// Call it before closing: a child process may hold a copy of the descriptor for a moment, which keeps it watched.
  void remove(int watched) const { epoll_ctl(descriptor(), EPOLL_CTL_DEL, watched, nullptr); }

  /// Returns the part of `events` that it has filled.
  std::span<epoll_event> ready(std::span<epoll_event> events, bool waits) const {
    const int count = epoll_wait(descriptor(), events.data(), static_cast<int>(events.size()), waits ? -1 : 0);
    return events.first(static_cast<std::size_t>(std::max(count, 0)));
  }

  /// Readable while any is ready.
  int descriptor() const { return epoll_.number(); }

 private:
  void control(int operation, int watched, std::uint32_t events) const {
    epoll_event event{events, {.fd = watched}};
    if (epoll_ctl(descriptor(), operation, watched, &event) != 0) net::throw_system_error();
  }

  os::Descriptor epoll_ = net::checked(epoll_create1(EPOLL_CLOEXEC));
};

/// Its descriptor is readable from when it expires until it is set again or cleared. Thread-safe.
class PollableTimer {
 public:
  void set(Duration delay) const {
    const itimerspec time{.it_value = net::to_timespec(std::max(delay, Duration(1)))};
    timerfd_settime(descriptor(), 0, &time, nullptr);
  }

  /// Returns whether it had expired.
  bool clear() const {
    std::uint64_t count = 0;
    return read(descriptor(), &count, sizeof(count)) > 0;
  }

  int descriptor() const { return timer_.number(); }

 private:
  os::Descriptor timer_ = net::checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
};

}  // namespace sluice::sockets_module
