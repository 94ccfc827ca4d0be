#pragma once

// What a `jdbc:mysql:` or `jdbc:mariadb:` URL asks for, by the parameters of MySQL's and MariaDB's Connector/J.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/client/driver.hpp>
#include <sluice/flows/modules/sql/client/server_wait.hpp>

namespace sluice::sql_module::mariadb {

/// From `required` on, nothing is sent without TLS.
enum class TlsMode : std::uint8_t { disabled, preferred, required, verify_authority, verify_identity };

/// How `0000-00-00` is read.
enum class ZeroDates : std::uint8_t { text, null, round, refuse };

struct KeyStore {
  std::string location;  ///< a path, or PEM text; empty if there is none
  std::string password;
};

struct Options {
  /// Throws Error.
  static Options parse(const DriverSettings& settings, std::vector<std::string>& warnings);

  std::vector<JdbcUrl::Host> hosts;  ///< each has a port
  bool balances_hosts = false;
  bool writes_only_to_first_host = false;
  std::string database;
  bool creates_database = false;
  std::string user;
  std::string password;
  std::string login_plugins;  ///< those that may be used; empty for all
  std::string server_public_key_file;
  bool may_ask_for_public_key = false;

  TlsMode tls = TlsMode::disabled;
  std::string tls_versions;
  KeyStore trust_store;
  KeyStore key_store;

  Duration connect_timeout = default_login_timeout;
  Duration socket_timeout{};
  bool compresses = false;

  /// The zone of DATETIME values. Nothing stands for the server's.
  std::optional<time::TimeZone> zone;
  bool sets_session_zone = true;
  std::vector<std::string> setup_statements;

  bool allows_several_statements = false;
  bool counts_found_rows = true;
  bool binds_arrays = true;
  bool tinyint1_is_boolean = true;
  bool year_is_date = false;
  ZeroDates zero_dates = ZeroDates::text;

  bool lists_own_database_only = false;
  bool calls_database_schema = false;
  bool has_system_tables = false;  ///< MySQL's connector lists the tables of `mysql` and the like as such
};

}  // namespace sluice::sql_module::mariadb
