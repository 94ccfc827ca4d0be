#include <algorithm>
#include <tuple>

#include <sluice/flows/modules/sql/client/text_rows.hpp>
#include <sluice/flows/modules/sql/mariadb/catalog.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::mariadb {
namespace {

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

Column to_column(const TextRow& row, const ValueCodec& codec) {
  const std::string& full_type = row[2];
  const std::string& extra = row[7];
  Column column{.name = row[0],
                .type_name = row[1],
                .precision = static_cast<std::uint32_t>(parse_integer(row[3]).value_or(0)),
                .scale = static_cast<std::uint32_t>(parse_integer(row[4]).value_or(0)),
                .is_unsigned = full_type.ends_with(" unsigned") || full_type.ends_with(" zerofill"),
                .is_nullable = row[5] == "YES",
                .has_default = row[6] == "Y" || contains(extra, "auto_increment"),
                .is_computed = contains(extra, " GENERATED") || contains(extra, "ROW ")};
  codec.set_type(column, contains(full_type, "(1)") ? 1 : 2);
  if (column.type_name == "bit") column.precision = 0;  // it counts bits, and not digits
  return column;
}

std::string jdbc_table_type(const std::string& type, std::string_view database, const Options& options) {
  if (type != "BASE TABLE" && type != "SYSTEM VERSIONED") return type;
  const bool is_system = database == "mysql" || database == "performance_schema" || database == "sys";
  return is_system && options.has_system_tables ? "SYSTEM TABLE" : "TABLE";
}

}  // namespace

std::optional<TableDescription> describe_table(Connection& connection, const ValueCodec& codec,
                                               const TableName& table) {
  // With both names given as constants, the server looks the table up as it would for a statement.
  const std::string& database = table.catalog.empty() ? table.schema : table.catalog;
  const std::string condition =
      fmt::format("TABLE_NAME = ? AND TABLE_SCHEMA = {}", database.empty() ? "DATABASE()" : "?");
  std::vector<std::string_view> arguments{table.name};
  if (!database.empty()) arguments.emplace_back(database);
  const auto ask = [&](std::string_view start, std::string_view end) {
    return select_text(connection, fmt::format("{} WHERE {} {}", start, condition, end), arguments);
  };

  const std::vector<TextRow> tables =
      ask("SELECT TABLE_NAME, (SELECT TRANSACTIONS FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE) "
          "FROM information_schema.TABLES t",
          "");
  if (tables.empty()) return std::nullopt;
  TableDescription description{.name = {table.catalog, table.catalog.empty() ? table.schema : "", tables[0][0]},
                               .is_transactional = tables[0][1] != "NO"};
  // MariaDB gives the text NULL for a column whose default is null.
  for (const TextRow& row : ask("SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, "
                                "COALESCE(NUMERIC_PRECISION, CHARACTER_MAXIMUM_LENGTH), "
                                "COALESCE(NUMERIC_SCALE, DATETIME_PRECISION), IS_NULLABLE, "
                                "IF(COLUMN_DEFAULT <> 'NULL', 'Y', 'N'), EXTRA FROM information_schema.COLUMNS",
                                "ORDER BY ORDINAL_POSITION")) {
    description.columns.push_back(to_column(row, codec));
  }
  for (const TextRow& row : ask("SELECT COLUMN_NAME FROM information_schema.STATISTICS",
                                "AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX")) {
    description.primary_key.push_back(row[0]);
  }
  return description;
}

std::vector<ListedTable> list_tables(Connection& connection, const Options& options, const TableFilter& filter) {
  std::string sql =
      "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, TABLE_COMMENT FROM information_schema.TABLES "
      "WHERE TABLE_NAME LIKE ?";
  std::vector<std::string_view> arguments{filter.name_pattern.empty() ? "%" : std::string_view(filter.name_pattern)};
  // As with the JDBC drivers, only one of the two selects databases.
  const std::string& database = options.calls_database_schema ? filter.schema_pattern : filter.catalog;
  if (!database.empty()) {
    sql += options.calls_database_schema ? " AND TABLE_SCHEMA LIKE ?" : " AND TABLE_SCHEMA = ?";
    arguments.emplace_back(database);
  } else if (options.lists_own_database_only) {
    sql += " AND TABLE_SCHEMA = DATABASE()";
  }

  std::vector<ListedTable> tables;
  for (const TextRow& row : select_text(connection, sql, arguments)) {
    const std::string type = jdbc_table_type(row[2], row[0], options);
    if (!filter.types.empty() && std::ranges::find(filter.types, type) == filter.types.end()) continue;
    const TableName name =
        options.calls_database_schema ? TableName{"def", row[0], row[1]} : TableName{row[0], "", row[1]};
    tables.push_back({name, type, row[3]});
  }
  std::ranges::sort(tables, {}, [](const ListedTable& it) { return std::tie(it.type, it.name); });
  return tables;
}

}  // namespace sluice::sql_module::mariadb
