#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include <sluice/flows/modules/sql/client/names.hpp>
#include <sluice/flows/modules/sql/postgresql/catalog.hpp>
#include <sluice/flows/modules/sql/postgresql/values.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

/// The type that pgjdbc's getTables() gives, or the empty text.
std::string_view table_type(std::string_view schema, char kind) {
  using Types = std::map<char, std::string_view>;
  static const Types system{{'r', "SYSTEM TABLE"}, {'v', "SYSTEM VIEW"}, {'i', "SYSTEM INDEX"}};
  static const Types toast{{'r', "SYSTEM TOAST TABLE"}, {'i', "SYSTEM TOAST INDEX"}};
  static const Types temporary{{'r', "TEMPORARY TABLE"},
                               {'p', "TEMPORARY TABLE"},
                               {'i', "TEMPORARY INDEX"},
                               {'S', "TEMPORARY SEQUENCE"},
                               {'v', "TEMPORARY VIEW"}};
  static const Types ordinary{{'r', "TABLE"},
                              {'p', "PARTITIONED TABLE"},
                              {'i', "INDEX"},
                              {'I', "PARTITIONED INDEX"},
                              {'S', "SEQUENCE"},
                              {'v', "VIEW"},
                              {'c', "TYPE"},
                              {'f', "FOREIGN TABLE"},
                              {'m', "MATERIALIZED VIEW"}};
  const Types* types = &ordinary;
  if (schema == "pg_catalog" || schema == "information_schema") {
    types = &system;
  } else if (schema.starts_with("pg_")) {
    types = schema == "pg_toast" ? &toast : &temporary;
  }
  const auto found = types->find(kind);
  return found != types->end() ? found->second : "";
}

}  // namespace

std::optional<TableDescription> read_table_description(Session& session, const TableName& table) {
  const Rows found = session.query(
      "SELECT c.oid, pg_catalog.current_database(), n.nspname, c.relname, "
      "(SELECT conkey FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'p') "
      "FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace "
      "WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relname IN ($1::name, $2::name) "
      "AND CASE $4::name WHEN '' THEN pg_catalog.pg_table_is_visible(c.oid) "
      "WHEN 'pg_temp' THEN n.oid = pg_catalog.pg_my_temp_schema() ELSE n.nspname IN ($3::name, $4::name) END "
      "ORDER BY c.relname <> $1::name, n.nspname <> $3::name LIMIT 1",
      {table.name, ascii_lower_case(table.name), table.schema, ascii_lower_case(table.schema)});
  if (found.empty()) return std::nullopt;
  const std::vector<std::string>& relation = found.front();

  TableDescription description{.name = {.name = relation.at(3)}};
  if (!table.catalog.empty()) {
    if (relation.at(1) != table.catalog && relation.at(1) != ascii_lower_case(table.catalog)) return std::nullopt;
    description.name.catalog = relation.at(1);
  }
  // The real name of the temporary schema differs from one connection to the next.
  if (!table.schema.empty())
    description.name.schema = ascii_lower_case(table.schema) == "pg_temp" ? "pg_temp" : relation.at(2);

  const Rows attributes = session.query(
      fmt::format("SELECT attnum, attname, atttypid, atttypmod, attnotnull, atthasdef, {}, {} "
                  "FROM pg_catalog.pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY 1",
                  session.server_version() >= 100'000 ? "attidentity" : "''",
                  session.server_version() >= 120'000 ? "attgenerated" : "''"),
      {relation.at(0)});
  TypeCatalog types;  // a new one, since a domain can be altered
  std::map<std::string, std::string, std::less<>> names_by_number;
  for (const std::vector<std::string>& row : attributes) {
    const Type type = types.find(static_cast<Oid>(parse_integer(row.at(2)).value_or(0)),
                                 [&](const std::string& sql) { return session.query(sql); });
    Column& column = description.columns.emplace_back(
        type.column(row.at(1), static_cast<int>(parse_integer(row.at(3)).value_or(-1)), session.money_scale()));
    column.table = description.name.name;
    column.is_nullable = row.at(4) != "t" && !type.is_not_null;
    column.has_default = row.at(5) == "t" || !row.at(6).empty() || type.has_default;
    column.is_computed = !row.at(7).empty();
    names_by_number[row.at(0)] = column.name;
  }

  records::Arena arena;
  const records::Value key = ValueReader({.type = SqlType::array}, ',').read(relation.at(4), arena);
  for (const records::Value& number : key.elements()) {
    description.primary_key.push_back(names_by_number[std::string(number.text())]);
  }
  return description;
}

std::vector<ListedTable> read_table_list(Session& session, const TableFilter& filter) {
  const auto pattern = [](const std::string& given) { return given.empty() ? "%" : given; };
  const Rows rows = session.query(
      fmt::format(
          "SELECT pg_catalog.current_database(), n.nspname, c.relname, c.relkind, d.description "
          "FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace "
          "LEFT JOIN pg_catalog.pg_description d ON d.objoid = c.oid AND d.objsubid = 0 "
          "AND d.classoid = 'pg_catalog.pg_class'::regclass WHERE n.nspname LIKE $1 AND c.relname LIKE $2 {}",
          session.settings().hides_unprivileged_tables
              ? "AND pg_catalog.has_table_privilege(c.oid, 'SELECT, INSERT, UPDATE, DELETE, REFERENCES, TRIGGER')"
              : ""),
      {pattern(filter.schema_pattern), pattern(filter.name_pattern)});

  std::vector<ListedTable> tables;
  for (const std::vector<std::string>& row : rows) {
    const std::string_view type = table_type(row.at(1), row.at(3).at(0));
    const bool is_wanted = (filter.catalog.empty() || filter.catalog == row.at(0)) &&
                           (filter.types.empty() || std::ranges::count(filter.types, type) > 0);
    if (is_wanted && !type.empty()) tables.push_back({{row.at(0), row.at(1), row.at(2)}, std::string(type), row.at(4)});
  }
  std::ranges::sort(tables, {}, [](const ListedTable& table) { return std::tie(table.type, table.name); });
  return tables;
}

}  // namespace sluice::sql_module::postgresql
