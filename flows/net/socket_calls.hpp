#pragma once

// System calls that all code on sockets needs.

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <span>
#include <system_error>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/os/descriptor.hpp>

namespace sluice::net {

/// Throws Outage with the bare reason.
[[noreturn]] inline void throw_system_error(int code = errno) { throw Outage(std::generic_category().message(code)); }

/// Owns the result of a call that opens a descriptor, or throws its error.
inline os::Descriptor checked(int descriptor) {
  if (descriptor < 0) throw_system_error();
  return os::Descriptor(descriptor);
}

/// For an option that the socket works without.
inline void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof(value));
}

/// `name` is SO_SNDBUF or SO_RCVBUF. The kernel has limits of its own.
inline void set_buffer_size(int socket, int name, ByteSize size) {
  set_option(socket, SOL_SOCKET, name, static_cast<int>(std::min<std::uint64_t>(size.bytes, INT_MAX)));
}

/// An option of the level SOL_SOCKET. Reading SO_ERROR clears it.
inline int get_option(int socket, int name) {
  int value = 0;
  socklen_t size = sizeof(value);
  getsockopt(socket, SOL_SOCKET, name, &value, &size);
  return value;
}

inline timespec to_timespec(Duration duration) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {seconds.count(), std::chrono::nanoseconds(duration - seconds).count()};
}

/// poll(2). Returns false if nothing is ready, which after a signal may be before the time is up.
inline bool await_any(std::span<pollfd> watched, Duration wait) {
  const timespec limit = to_timespec(std::max(wait, Duration{}));
  const int count = ppoll(watched.data(), watched.size(), &limit, nullptr);
  if (count < 0 && errno != EINTR) throw_system_error();
  return count > 0;
}

inline bool await_one(int descriptor, short events, Duration wait) {
  pollfd watched{descriptor, events};
  return await_any({&watched, 1}, wait);
}

/// A flag that poll(2) can wait for: its descriptor is readable while it is set. Thread-safe.
class PollableEvent {
 public:
  void set() const { eventfd_write(descriptor(), 1); }

  /// Returns whether it was set.
  bool clear() const {
    eventfd_t count = 0;
    return eventfd_read(descriptor(), &count) == 0;
  }

  int descriptor() const { return event_.number(); }

 private:
  os::Descriptor event_ = checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
};

}  // namespace sluice::net
