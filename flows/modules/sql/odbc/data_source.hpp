#pragma once

// Turns the JDBC URLs of SQL Server, Oracle and Db2, and `jdbc:odbc:` ones, into ODBC connection strings.

#include <functional>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/client/driver.hpp>
#include <sluice/flows/modules/sql/client/server_wait.hpp>
#include <sluice/flows/modules/sql/odbc/connection_string.hpp>

namespace sluice::sql_module::odbc {

struct DataSource {
  /// Throws Error.
  static DataSource parse(const DriverSettings& settings, std::vector<std::string>& warnings);

  /// Chooses among the drivers that are installed now. Throws ConnectionFailure if none fits, or Error.
  std::function<std::string()> connection_string;

  std::string password;  ///< to be kept out of messages
  Duration login_timeout = default_login_timeout;
  std::vector<std::string> setup_statements;
};

}  // namespace sluice::sql_module::odbc
