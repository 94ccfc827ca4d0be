#pragma once

// Prepares a handle of libmariadb for logging in: TLS, keys, and what the client may not do.

#include <mysql.h>

#include <sluice/flows/modules/sql/mariadb/options.hpp>
#include <sluice/flows/sdk/memory_files.hpp>

namespace sluice::sql_module::mariadb {

/// The server has answered, and does not let us in.
class LoginRefused : public ConnectionFailure {
 public:
  using ConnectionFailure::ConnectionFailure;
};

/// It must live until mysql_real_connect() has returned, and the handle must outlive it.
class Login {
 public:
  /// Reads the key stores. Throws Error.
  Login(MYSQL* handle, const Options& options);
  Login(const Login&) = delete;
  Login& operator=(const Login&) = delete;
  ~Login();

  /// Looks at the server's greeting before the library reads it. Throws ConnectionFailure if TLS is required and not
  /// offered, and turns it on if it is preferred and offered.
  ///
  /// The library cannot be left to choose. Unless it verifies the host's name, it goes on without TLS when none is
  /// offered, and then sends the password of caching_sha2_password as clear text, as if it had TLS.
  void choose_tls(int socket, ServerWait& wait);

 private:
  void set_tls(TlsMode mode);

  MYSQL* handle_;
  const Options& options_;
  MemoryFiles files_;
};

}  // namespace sluice::sql_module::mariadb
