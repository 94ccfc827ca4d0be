#pragma once

// The parts of a JDBC URL, in the spellings of the usual drivers.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::sql_module {

struct JdbcUrl {
  struct Host {
    std::string name;  ///< an IPv6 address is without its brackets
    std::optional<std::uint16_t> port;
  };

  /// Takes `jdbc:KIND://HOST:PORT,HOST/DATABASE?KEY=VALUE&...`, the same with `;KEY=VALUE` as SQL Server has it, and
  /// `jdbc:KIND:ANYTHING`. Throws Error, whose message does not quote the URL.
  static JdbcUrl parse(std::string_view text);

  std::string kind;  ///< in lower case: `postgresql`, `sqlserver`
  std::vector<Host> hosts;
  /// For a URL without `//`, all that follows the kind: SQLite's file without its parameters, or Oracle's `thin:@...`.
  std::string database;
  std::vector<std::pair<std::string, std::string>> parameters;  ///< decoded, in their order

  /// The last value of a parameter, whose name may have any letter case.
  std::optional<std::string_view> find(std::string_view name) const;

  /// The URL without its user, password and parameters, for provenance and messages.
  std::string public_text() const;
};

}  // namespace sluice::sql_module
