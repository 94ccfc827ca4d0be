#pragma once

// ODBC's connection strings, and the drivers that are registered with unixODBC.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::sql_module::odbc {

/// The drivers that need keys or quoting of their own.
enum class DriverFamily : std::uint8_t { microsoft, freetds, oracle, db2, postgresql, mariadb, mysql, sqlite, other };

struct InstalledDriver {
  std::string name;
  DriverFamily family = DriverFamily::other;
};

/// Those of odbcinst.ini, the highest version first.
std::vector<InstalledDriver> installed_drivers();

/// The family of a driver that is given by its name or by its library.
DriverFamily family_of_driver(std::string_view driver);
DriverFamily family_of_data_source(std::string_view name);

/// Keys have any letter case. No message shows a value.
class ConnectionString {
 public:
  /// Takes `KEY=VALUE;KEY={VALUE}`, which may start with the name of a data source. Throws Error.
  static ConnectionString parse(std::string_view text);

  std::optional<std::string> find(std::string_view key) const;

  /// `value` may be any text. Throws Error for a key that cannot be one.
  void set(std::string_view key, std::string_view value);
  void set_default(std::string_view key, std::string_view value);

  /// Throws Error if a value cannot be quoted so that such a driver reads it as one.
  std::string text(DriverFamily family) const;

 private:
  struct Entry {
    std::string key;
    std::string value;
    std::optional<std::string> spelling;  ///< what parse() has read is passed on as it was written
  };

  std::vector<Entry> entries_;
};

}  // namespace sluice::sql_module::odbc
