#pragma once

// Finds a server among the URL's hosts, and logs in without blocking.

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include <libpq-fe.h>

#include <sluice/flows/modules/sql/postgresql/settings.hpp>

namespace sluice::sql_module::postgresql {

struct Endpoint {
  std::string host;  ///< the name that a certificate must have
  std::string address;
  std::uint16_t port = 0;

  bool operator==(const Endpoint&) const = default;
};

struct Login {
  struct Finish {
    void operator()(PGconn* connection) const { PQfinish(connection); }
  };

  std::unique_ptr<PGconn, Finish> connection;
  Endpoint endpoint;
};

/// Both throw ConnectionFailure or Stopped.
Login log_in(const Settings& settings, const std::stop_token& stop);
Login log_in(const Settings& settings, const Endpoint& endpoint, const std::stop_token& stop);

/// Whether the server answers a new connection, if only to turn it away. Throws Stopped.
bool answers(const Settings& settings, const Endpoint& endpoint, const std::stop_token& stop);

}  // namespace sluice::sql_module::postgresql
