#pragma once

// What a `jdbc:sqlite:` URL asks for, in the forms and with the parameters of the sqlite-jdbc driver.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/modules/sql/client/jdbc_url.hpp>
#include <sluice/flows/sdk/test_directory.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {

struct SqliteSettings {
  /// Throws Error for a parameter whose effect it cannot give, and adds to `warnings` one that it leaves out.
  SqliteSettings(const JdbcUrl& url, std::vector<std::string>& warnings);

  std::string path;  ///< empty for a database in memory
  std::string uri;   ///< for sqlite3_open_v2(). In memory too, all who open it get the same database
  int open_flags = 0;
  std::vector<std::string> pragmas;         ///< statements for each new connection
  std::vector<std::pair<int, int>> limits;  ///< for sqlite3_limit()
  Duration busy_timeout = std::chrono::seconds(10);
  bool sets_journal_mode = false;
  bool begins_exclusive = false;
  std::int64_t date_unit_millis = 1;  ///< of a date that is stored as an integer

  /// In a flow test, the only place where a statement may open other files.
  std::optional<TestDirectory> confinement;
};

}  // namespace sluice::sql_module
