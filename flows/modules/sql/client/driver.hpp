#pragma once

// The drivers, each of which opens connections through one client library.

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/modules/sql/client/jdbc_url.hpp>

namespace sluice::sql_module {

struct DriverSettings {
  JdbcUrl url;       ///< the pool's dynamic properties are among its parameters
  std::string user;  ///< empty if the pool has none; the URL may have one
  std::string password;
};

/// Thread-safe.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Throws ConnectionFailure, within a time limit, or Stopped. The connection must not outlive the driver.
  virtual std::unique_ptr<Connection> connect(const std::stop_token& stop) const = 0;
};

// None of these connects. Each throws Error for a parameter whose effect it cannot give, and adds to `warnings` one
// that it does not know.

std::unique_ptr<Driver> make_postgresql_driver(const DriverSettings& settings, std::vector<std::string>& warnings);
std::unique_ptr<Driver> make_mariadb_driver(const DriverSettings& settings, std::vector<std::string>& warnings);
std::unique_ptr<Driver> make_sqlite_driver(const DriverSettings& settings, std::vector<std::string>& warnings);
std::unique_ptr<Driver> make_odbc_driver(const DriverSettings& settings, std::vector<std::string>& warnings);

}  // namespace sluice::sql_module
