#pragma once

// Who is to blame for each error of MySQL, MariaDB and libmariadb.

#include <string>

namespace sluice::sql_module::mariadb {

struct ServerError {
  unsigned code = 0;
  std::string sql_state;
  std::string message;

  bool is_from_library() const;
  bool is_transient() const;

  /// Whether the connection is to be closed. That includes one to a read-only server, since after a failover a new
  /// connection may reach the server that takes writes.
  bool ends_connection() const;

  /// Throws what errors.hpp has for it.
  [[noreturn]] void raise() const;
};

}  // namespace sluice::sql_module::mariadb
