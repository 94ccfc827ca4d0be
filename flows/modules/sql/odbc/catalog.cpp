#include <algorithm>

#include <sluice/flows/modules/sql/client/text_rows.hpp>
#include <sluice/flows/modules/sql/odbc/catalog.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::odbc {
namespace {

/// An argument of a catalog function. An empty one is left out, and matches all.
class Argument {
 public:
  explicit Argument(std::string_view text) : text_(to_wide(text.substr(0, most_bytes))) {}

  SQLWCHAR* data() { return text_.empty() ? nullptr : wide_data(text_); }
  SQLSMALLINT size() const { return static_cast<SQLSMALLINT>(text_.size()); }

 private:
  static constexpr std::size_t most_bytes = 4096;  ///< longer than any name
  WideText text_;
};

std::uint32_t to_count(std::string_view text) {
  return static_cast<std::uint32_t>(std::max<std::int64_t>(parse_integer(text).value_or(0), 0));
}

/// From a row of SQLColumns().
Column to_column(const TextRow& row, Product product) {
  const std::string_view default_value = row.size() > 12 ? std::string_view(row[12]) : "";
  Column column{.name = row.at(3),
                .type_name = row.at(5),
                .precision = to_count(row.at(6)),
                .scale = to_count(row.at(8)),
                .is_nullable = row.at(10) != "0",
                .has_default = !default_value.empty() && !equals_ignoring_case(default_value, "NULL")};
  set_type(column, parse_integer(row[4]).value_or(SQL_UNKNOWN_TYPE), product);
  column.is_unsigned = column.type_name.ends_with("unsigned");
  return column;
}

/// For a schema and a table, it gives each column's name, 1 if it counts up by itself, and 1 if it is computed.
std::string_view generated_columns_query(Product product) {
  switch (product) {
    case Product::postgresql:
      return "SELECT column_name, (is_identity = 'YES')::int, "
             "(is_generated = 'ALWAYS' OR identity_generation = 'ALWAYS')::int "
             "FROM information_schema.columns WHERE table_schema = ? AND table_name = ?";
    case Product::mysql:
      return "SELECT COLUMN_NAME, EXTRA LIKE '%auto_increment%', EXTRA LIKE '% GENERATED%' "
             "FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?";
    case Product::sql_server:  // 189 is rowversion
      return "SELECT name, CAST(is_identity AS int), CASE WHEN is_computed = 1 OR system_type_id = 189 THEN 1 END "
             "FROM sys.columns WHERE object_id = OBJECT_ID(QUOTENAME(?) + '.' + QUOTENAME(?))";
    case Product::oracle:
      return "SELECT column_name, 0, DECODE(virtual_column, 'YES', 1) FROM all_tab_cols "
             "WHERE owner = ? AND table_name = ?";
    default:
      return {};
  }
}

}  // namespace

std::string Catalog::as_pattern(const std::string& name) const {
  std::string pattern;
  for (const char letter : name) {
    if (letter == '%' || letter == '_' || dialect_.pattern_escape.starts_with(letter))
      pattern += dialect_.pattern_escape;
    pattern += letter;
  }
  return pattern;
}

std::string Catalog::as_unquoted(std::string name) const {
  if (dialect_.name_case == SQL_IC_LOWER) return ascii_lower_case(name);
  for (char& letter : name) {
    if (dialect_.name_case == SQL_IC_UPPER && letter >= 'a' && letter <= 'z')
      letter = static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

std::string Catalog::default_schema(const std::string& table) {
  std::vector<TextRow> rows;
  if (dialect_.product == Product::postgresql) {
    rows = select_text(connection_,
                       "SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
                       "WHERE relname = ? AND pg_table_is_visible(c.oid) UNION ALL SELECT current_schema()",
                       {table});
  } else if (dialect_.product == Product::sql_server) {
    rows = select_text(connection_, "SELECT COALESCE(OBJECT_SCHEMA_NAME(OBJECT_ID(QUOTENAME(?))), SCHEMA_NAME())",
                       {table});
  } else if (dialect_.product == Product::oracle) {
    rows = select_text(connection_, "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL", {});
  } else if (dialect_.is_db2) {
    rows = select_text(connection_, "SELECT RTRIM(CURRENT SCHEMA) FROM SYSIBM.SYSDUMMY1", {});
  }
  return rows.empty() ? "" : rows.front().front();
}

std::optional<TableDescription> Catalog::describe(const TableName& table) {
  if (std::optional<TableDescription> description = describe_exactly(table)) return description;
  const TableName unquoted{as_unquoted(table.catalog), as_unquoted(table.schema), as_unquoted(table.name)};
  return unquoted != table ? describe_exactly(unquoted) : std::nullopt;
}

std::optional<TableDescription> Catalog::describe_exactly(const TableName& table) {
  TableName wanted = table;
  if (dialect_.product == Product::mysql && wanted.catalog.empty()) std::swap(wanted.catalog, wanted.schema);
  if (wanted.schema.empty()) wanted.schema = default_schema(table.name);
  const std::vector<TextRow> rows =
      read_text_rows(*start_result(worker_, connection_.limits(),
                                   [catalog = Argument(wanted.catalog), schema = Argument(as_pattern(wanted.schema)),
                                    name = Argument(as_pattern(wanted.name))](Link& link) mutable {
                                     return SQLColumnsW(link.statement(), catalog.data(), catalog.size(), schema.data(),
                                                        schema.size(), name.data(), name.size(), nullptr, 0);
                                   }));

  // A driver may match more than that name, if it has no escape or ignores letter case.
  auto first = std::ranges::find_if(rows, [&](const TextRow& row) { return row.at(2) == table.name; });
  if (first == rows.end() && dialect_.name_case == SQL_IC_MIXED) {
    first = std::ranges::find_if(rows, [&](const TextRow& row) { return equals_ignoring_case(row[2], table.name); });
  }
  if (first == rows.end()) return std::nullopt;
  const TableName found{(*first)[0], (*first)[1], (*first)[2]};
  TableDescription description{.name = {table.catalog, table.schema, found.name},
                               .is_transactional = dialect_.has_transactions};
  for (const TextRow& row : rows) {
    if (TableName{row[0], row[1], row[2]} == found) description.columns.push_back(to_column(row, dialect_.product));
  }
  add_details(description, found);
  return description;
}

void Catalog::add_details(TableDescription& description, const TableName& found) {
  try {
    std::vector<TextRow> keys =
        read_text_rows(*start_result(worker_, connection_.limits(),
                                     [catalog = Argument(found.catalog), schema = Argument(found.schema),
                                      name = Argument(found.name)](Link& link) mutable {
                                       return SQLPrimaryKeysW(link.statement(), catalog.data(), catalog.size(),
                                                              schema.data(), schema.size(), name.data(), name.size());
                                     }));
    std::ranges::sort(keys, {}, [](const TextRow& row) { return to_count(row.at(4)); });
    for (const TextRow& row : keys) description.primary_key.push_back(row[3]);
  } catch (const Refusal& refusal) {
    const bool is_unsupported = refusal.sql_state() == "IM001" || refusal.sql_state() == "HYC00";
    if (!is_unsupported) throw;
  }

  const std::string_view query = generated_columns_query(dialect_.product);
  if (query.empty()) return;
  const std::string& schema = dialect_.product == Product::mysql ? found.catalog : found.schema;
  for (const TextRow& row : select_text(connection_, query, {schema, found.name})) {
    const auto column = std::ranges::find(description.columns, row[0], &Column::name);
    if (column == description.columns.end()) continue;
    column->has_default = column->has_default || row[1] == "1";
    column->is_computed = row[2] == "1";
  }
  if (dialect_.product != Product::mysql) return;
  description.is_transactional = select_text(connection_,
                                             "SELECT 1 FROM information_schema.TABLES JOIN information_schema.ENGINES "
                                             "USING (ENGINE) WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? "
                                             "AND TRANSACTIONS = 'NO'",
                                             {schema, found.name})
                                     .empty();
}

std::vector<ListedTable> Catalog::list(const TableFilter& filter) {
  std::string types;
  for (const std::string& type : filter.types) types.append(types.empty() ? "" : ",").append(type);
  // With no pattern for it, psqlODBC lists only the current schema.
  const bool needs_schema = filter.schema_pattern.empty() && dialect_.product == Product::postgresql;
  const std::vector<TextRow> rows = read_text_rows(*start_result(
      worker_, connection_.limits(),
      [catalog = Argument(as_pattern(filter.catalog)), schema = Argument(needs_schema ? "%" : filter.schema_pattern),
       name = Argument(filter.name_pattern.empty() ? "%" : filter.name_pattern),
       type = Argument(types)](Link& link) mutable {
        return SQLTablesW(link.statement(), catalog.data(), catalog.size(), schema.data(), schema.size(), name.data(),
                          name.size(), type.data(), type.size());
      }));
  std::vector<ListedTable> tables;
  tables.reserve(rows.size());
  for (const TextRow& row : rows) tables.push_back({{row.at(0), row.at(1), row.at(2)}, row.at(3), row.at(4)});
  return tables;
}

}  // namespace sluice::sql_module::odbc
