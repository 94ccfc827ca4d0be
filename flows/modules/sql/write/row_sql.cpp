#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include <sluice/flows/modules/sql/write/row_sql.hpp>

namespace sluice::sql_module {
namespace {

bool has(std::span<const std::string> names, const std::string& name) { return std::ranges::count(names, name) > 0; }

std::string merge_sql(const RowTarget& target, std::span<const std::string> updated, DatabaseType dialect) {
  std::vector<std::string> keys;
  std::ranges::copy_if(target.keys, std::back_inserter(keys),
                       [&](const auto& key) { return has(target.columns, key); });
  if (keys.empty()) throw Error("the records have no field for any key of the table");

  const std::string columns = join_names(target.columns);
  const std::string source = is_oracle(dialect)
                                 ? fmt::format("(SELECT {} FROM DUAL) n", join_names(target.columns, "? {0}"))
                                 : fmt::format("(VALUES ({})) AS n ({})", join_names(target.columns, "?"), columns);
  // Without the hint, two of SQL Server's transactions may both insert one key.
  std::string sql =
      fmt::format("MERGE INTO {}{} t USING {} ON ({})", target.table, is_sql_server(dialect) ? " WITH (HOLDLOCK)" : "",
                  source, join_names(keys, "t.{0} = n.{0}", " AND "));
  if (!updated.empty()) sql += " WHEN MATCHED THEN UPDATE SET " + join_names(updated, "{0} = n.{0}");
  sql += fmt::format(" WHEN NOT MATCHED THEN INSERT ({}) VALUES ({})", columns, join_names(target.columns, "n.{0}"));
  return is_sql_server(dialect) ? sql + ";" : sql;
}

std::string row_sql(std::string_view verb, const RowTarget& target) {
  return fmt::format("{} INTO {} ({}) VALUES ({})", verb, target.table, join_names(target.columns),
                     join_names(target.columns, "?"));
}

}  // namespace

std::string join_names(std::span<const std::string> names, std::string_view pattern, std::string_view separator) {
  std::string text;
  for (const std::string& name : names) {
    if (!text.empty()) text += separator;
    text += fmt::format(fmt::runtime(pattern), name);
  }
  return text;
}

std::string insert_sql(const RowTarget& target) { return row_sql("INSERT", target); }

std::string upsert_sql(const RowTarget& target, OnConflict on_conflict, DatabaseType dialect) {
  const bool updates = on_conflict == OnConflict::update;
  std::vector<std::string> updated;
  std::ranges::copy_if(target.columns, std::back_inserter(updated),
                       [&](const std::string& column) { return updates && !has(target.keys, column); });
  switch (dialect) {
    case DatabaseType::postgresql:
    case DatabaseType::sqlite:
      return fmt::format("{} ON CONFLICT ({}) DO {}", insert_sql(target), join_names(target.keys),
                         updated.empty() ? "NOTHING" : "UPDATE SET " + join_names(updated, "{0} = EXCLUDED.{0}"));
    case DatabaseType::mysql:
      // INSERT IGNORE would also cut long text short, and put zeros in the place of bad values.
      return fmt::format(
          "{} ON DUPLICATE KEY UPDATE {}", insert_sql(target),
          updates ? join_names(target.columns, "{0} = VALUES({0})") : join_names(target.keys.first(1), "{0} = {0}"));
    case DatabaseType::phoenix:
      return row_sql("UPSERT", target) + (updates ? "" : " ON DUPLICATE KEY IGNORE");
    default:
      return merge_sql(target, updated, dialect);
  }
}

}  // namespace sluice::sql_module
