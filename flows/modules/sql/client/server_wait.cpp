#include <algorithm>
#include <cerrno>
#include <system_error>

#include <poll.h>

#include <sluice/flows/modules/sql/client/server_wait.hpp>

namespace sluice::sql_module {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration stop_check_interval = std::chrono::milliseconds(50);
constexpr Duration silence_before_probe = std::chrono::seconds(10);

/// An error or a hang-up counts as all of `events`, so that the library's next call finds and reports it.
short poll_socket(int socket, short events, Duration longest) {
  if (socket < 0) throw ConnectionFailure("the connection to the database is closed");
  pollfd entry{.fd = socket, .events = events, .revents = 0};
  const auto millis = std::chrono::ceil<std::chrono::milliseconds>(longest).count();
  if (poll(&entry, 1, static_cast<int>(millis)) < 0 && errno != EINTR) {
    throw ConnectionFailure("cannot wait for the database: {}", std::generic_category().message(errno));
  }
  return (entry.revents & (POLLERR | POLLHUP | POLLNVAL)) != 0 ? events : entry.revents;
}

}  // namespace

Duration shorter_limit(Duration a, Duration b) {
  return a == Duration::zero() || b == Duration::zero() ? std::max(a, b) : std::min(a, b);
}

ServerWait::ServerWait(const CallLimits& limits, const std::function<bool()>& is_alive)
    : limits_(limits), is_alive_(is_alive), start_(Clock::now()) {}

short ServerWait::wait(int socket, short events) {
  Clock::time_point silent_since = Clock::now();
  bool is_alive = true;
  for (;;) {
    if (limits_.stop.stop_requested()) throw Stopped();
    Duration longest = stop_check_interval;
    if (limits_.timeout > Duration::zero()) {
      longest = std::min(longest, limits_.timeout - (Clock::now() - start_));
      if (longest <= Duration::zero()) {
        throw StatementTimeout("the database has not answered within {}", to_text(limits_.timeout));
      }
    }
    // An answer that came during a failed probe still counts.
    if (const short ready = poll_socket(socket, events, longest); ready != 0) return ready;
    if (!is_alive) throw ConnectionFailure("the database has stopped answering, on a new connection too");
    if (Clock::now() - silent_since >= silence_before_probe) {
      is_alive = !is_alive_ || is_alive_();
      silent_since = Clock::now();
    }
  }
}

}  // namespace sluice::sql_module
