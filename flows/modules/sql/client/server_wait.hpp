#pragma once

// Waits for a server's socket, for the drivers whose libraries do not block.

#include <chrono>
#include <functional>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module {

/// How long a server has to accept a connection, unless the URL says otherwise.
inline constexpr Duration default_login_timeout = std::chrono::seconds(10);

/// The one of two time limits that ends first. Zero is no limit.
Duration shorter_limit(Duration a, Duration b);

/// All the waiting of one call.
class ServerWait {
 public:
  /// A statement may rightly take hours, so silence alone does not end a call. Each time that the server has been
  /// silent for a while, `is_alive` is asked whether it still answers a new connection. Both must outlive this.
  ServerWait(const CallLimits& limits, const std::function<bool()>& is_alive);

  /// Returns those of poll()'s `events` that have come. Throws Stopped, StatementTimeout, or ConnectionFailure if the
  /// server is not alive.
  short wait(int socket, short events);

 private:
  const CallLimits& limits_;
  const std::function<bool()>& is_alive_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace sluice::sql_module
