#include <algorithm>
#include <initializer_list>
#include <map>
#include <string>

#include <sluice/flows/modules/sql/sqlite/sqlite_catalog.hpp>
#include <sluice/flows/modules/sql/sqlite/sqlite_values.hpp>

namespace sluice::sql_module {
namespace {

using Row = std::vector<std::string>;

std::vector<Row> ask(Connection& connection, std::string_view sql, std::initializer_list<std::string_view> arguments) {
  std::vector<Parameter> parameters;
  for (const std::string_view text : arguments) parameters.push_back({records::Value::string(text), SqlType::varchar});
  const std::unique_ptr<Result> result = connection.execute(sql, parameters);
  std::vector<records::Value> values(result->columns().size());
  std::vector<Row> rows;
  for (records::Arena arena; result->next(values, arena); arena.clear()) {
    Row& row = rows.emplace_back();
    for (const records::Value& value : values) row.emplace_back(value.text());
  }
  return rows;
}

void read_columns(Connection& connection, std::string_view schema, TableDescription& table) {
  // A primary key that needs no index is the row id, which counts up by itself.
  constexpr std::string_view sql = R"(
      SELECT name, type, "notnull", hidden > 1, pk,
             dflt_value IS NOT NULL OR (pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1, ?2) WHERE origin = 'pk'))
      FROM pragma_table_xinfo(?1, ?2) WHERE hidden != 1 ORDER BY cid)";
  std::map<int, std::string> key;
  for (const Row& row : ask(connection, sql, {table.name.name, schema})) {
    Column& column = table.columns.emplace_back(declared_sqlite_column(row[1]));
    column.name = row[0];
    column.table = table.name.name;
    column.is_nullable = row[2] == "0";
    column.is_computed = row[3] == "1";
    column.has_default = row[5] == "1" || column.is_computed;
    if (row[4] != "0") key.emplace(std::stoi(row[4]), row[0]);
  }
  for (auto& part : key) table.primary_key.push_back(std::move(part.second));
}

}  // namespace

std::optional<TableDescription> describe_sqlite_table(Connection& connection, const TableName& table) {
  constexpr std::string_view schemas_sql =
      "SELECT name FROM pragma_database_list WHERE ?1 = '' OR name = ?1 COLLATE NOCASE ORDER BY name != 'temp', seq";
  for (const Row& schema : ask(connection, schemas_sql, {table.schema})) {
    const std::string sql =
        fmt::format("SELECT name FROM {}.sqlite_master WHERE type IN ('table', 'view') AND name = ? COLLATE NOCASE",
                    connection.quote_name(schema[0]));
    const std::vector<Row> found = ask(connection, sql, {table.name});
    if (found.empty()) continue;
    TableDescription description{.name = {.schema = table.schema.empty() ? "" : schema[0], .name = found[0][0]}};
    read_columns(connection, schema[0], description);
    return description;
  }
  return std::nullopt;
}

std::vector<ListedTable> list_sqlite_tables(Connection& connection, const TableFilter& filter) {
  constexpr std::string_view sql = R"(
      SELECT iif(name LIKE 'sqlite\_%' ESCAPE '\', 'SYSTEM TABLE', upper(type)), name
      FROM (SELECT type, name FROM sqlite_master UNION ALL SELECT 'table', 'sqlite_schema')
      WHERE type IN ('table', 'view') AND (?1 = '' OR name LIKE ?1 ESCAPE '\') ORDER BY 1, 2)";
  std::vector<ListedTable> tables;
  for (const Row& row : ask(connection, sql, {filter.name_pattern})) {
    const auto is_its_type = [&](const std::string& type) { return equals_ignoring_case(type, row[0]); };
    if (filter.types.empty() || std::ranges::any_of(filter.types, is_its_type)) {
      tables.push_back({.name = {.name = row[1]}, .type = row[0]});
    }
  }
  return tables;
}

}  // namespace sluice::sql_module
