#pragma once

// Prepares a handle of libmariadb for logging in: TLS, keys, and what the client may not do.

#include <string>
#include <string_view>
#include <vector>

#include <mysql.h>

#include <sluice/flows/modules/sql/mariadb/options.hpp>
#include <sluice/flows/sdk/files.hpp>

namespace sluice::sql_module::mariadb {

/// The server has answered, and does not let us in.
class LoginRefused : public ConnectionFailure {
 public:
  using ConnectionFailure::ConnectionFailure;
};

/// It must live until mysql_real_connect() has returned.
class Login {
 public:
  /// Reads the key stores. Throws Error.
  Login(MYSQL* handle, const Options& options);

 private:
  void set_tls(MYSQL* handle, const Options& options);

  /// The path of a file in memory, since the library reads keys only from PEM files.
  std::string as_file(std::string_view text);

  std::vector<os::Descriptor> files_;
};

/// Unless it verifies the host's name, the library logs in without TLS to a server that offers none. So this looks at
/// the server's greeting before the library reads it, and throws ConnectionFailure if there is no such offer.
void require_tls_offer(int socket, ServerWait& wait);

}  // namespace sluice::sql_module::mariadb
