#pragma once

// What a URL in pgjdbc's spelling asks for, in libpq's terms.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/client/driver.hpp>
#include <sluice/flows/modules/sql/client/server_wait.hpp>

namespace sluice::sql_module::postgresql {

/// libpq's connection options, by keyword.
using Options = std::map<std::string, std::string, std::less<>>;

/// Stands for a file that libpq is not to read. For an empty path it would look in the home directory.
inline constexpr const char* no_file = "/dev/null/none";

struct TlsPaths {
  /// The file is `authorities`, or else `~/.postgresql/root.crt`.
  enum class Trust : std::uint8_t { unchecked, file_only, file_or_system, system_only };

  Trust trust = Trust::unchecked;
  std::string authorities;
  std::optional<std::string> certificate;  ///< empty text turns the default file off
  std::optional<std::string> key;
  std::string key_password;
};

struct Settings {
  /// Throws Error for a parameter whose effect cannot be had. It reads no file.
  static Settings parse(const DriverSettings& given, std::vector<std::string>& warnings);

  std::vector<JdbcUrl::Host> hosts;  ///< at least one, each with a port
  bool shuffles_hosts = false;
  /// Values of `target_session_attrs`. All hosts are tried with one before any is tried with the next.
  std::vector<std::string> wanted_roles;

  /// All but the host and the TLS files. They leave nothing to `PG*` variables, a service file or `~/.pgpass`.
  Options options;
  std::optional<TlsPaths> tls;

  Duration connect_timeout = default_login_timeout;  ///< for each address
  Duration login_timeout{};                          ///< for all of them; this and the next two are off at zero
  Duration socket_timeout{};
  Duration query_timeout{};

  bool begins_read_only = false;
  bool sends_strings_untyped = false;
  bool hides_unprivileged_tables = false;
  bool shows_error_detail = true;
};

}  // namespace sluice::sql_module::postgresql
