#include <algorithm>
#include <vector>

#include <sluice/flows/modules/sql/client/names.hpp>
#include <sluice/flows/modules/sql/write/row_sql.hpp>
#include <sluice/flows/modules/sql/write/table_definition.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::TypeKind;

/// PostgreSQL cuts a longer name short, and says so only in a notice.
constexpr std::size_t max_postgresql_name_bytes = 63;

/// SQLite turns a longer decimal into a double.
constexpr std::uint32_t max_sqlite_digits = 15;

/// One type, as each database spells it.
struct TypeNames {
  std::string postgresql, mysql, sqlite, sql_server, oracle, standard;

  const std::string& in(DatabaseType dialect) const {
    if (dialect == DatabaseType::postgresql) return postgresql;
    if (dialect == DatabaseType::mysql) return mysql;
    if (dialect == DatabaseType::sqlite) return sqlite;
    if (is_sql_server(dialect)) return sql_server;
    return is_oracle(dialect) ? oracle : standard;
  }
};

/// Without a scale, most databases round to whole numbers. Later flowfiles may have more digits than an inferred type,
/// so all get as many before the point as the database allows, and at least ten after it.
TypeNames decimal_names(const records::Type& type, Product product) {
  const auto sized = [&](std::uint32_t most) {
    const std::uint32_t whole_digits = std::min(type.precision - std::min(type.scale, type.precision), most);
    return fmt::format("DECIMAL({}, {})", std::max(most, type.precision),
                       std::max(type.scale, std::min(10U, most - whole_digits)));
  };
  const std::string numeric = product == Product::sqlite && type.precision > max_sqlite_digits ? "TEXT" : "NUMERIC";
  return {numeric, sized(65), numeric, sized(38), "NUMBER", sized(31)};
}

TypeNames type_names(const NewColumn& column, Product product) {
  switch (column.type->kind) {
    case TypeKind::boolean:
      return {"BOOLEAN", "BOOLEAN", "BOOLEAN", "BIT", "NUMBER(1)", "BOOLEAN"};
    case TypeKind::int32:
      return {"INTEGER", "INTEGER", "INTEGER", "INTEGER", "INTEGER", "INTEGER"};
    case TypeKind::int64:
      return {"BIGINT", "BIGINT", "BIGINT", "BIGINT", "NUMBER(19)", "BIGINT"};
    case TypeKind::float32:
      return {"FLOAT", "DOUBLE PRECISION", "FLOAT", "FLOAT", "FLOAT", "FLOAT"};
    case TypeKind::float64:
      return {"DOUBLE PRECISION", "DOUBLE PRECISION", "DOUBLE", "FLOAT", "DOUBLE PRECISION", "DOUBLE PRECISION"};
    case TypeKind::decimal:
      return decimal_names(*column.type, product);
    case TypeKind::date:
      return {"DATE", "DATE", "DATE", "DATE", "DATE", "DATE"};
    case TypeKind::time:
      return {"TIME", "TIME(6)", "TIME", "TIME", "VARCHAR2(18)", "TIME"};
    case TypeKind::timestamp:
      return {"TIMESTAMP", "DATETIME(6)", "TIMESTAMP", "DATETIME2", "TIMESTAMP", "TIMESTAMP"};
    case TypeKind::bytes:
    case TypeKind::fixed:
      if (column.is_key) return {"BYTEA", "VARBINARY(255)", "BLOB", "VARBINARY(900)", "RAW(2000)", "VARBINARY(255)"};
      return {product == Product::sqlite ? "BLOB" : "BYTEA", "LONGBLOB", "BLOB", "VARBINARY(MAX)", "BLOB", "BLOB"};
    case TypeKind::array:
    case TypeKind::map:
    case TypeKind::record:
      return {product == Product::sqlite ? "TEXT" : "JSONB", "JSON", "TEXT", "NVARCHAR(MAX)", "CLOB", "CLOB"};
    default:
      if (column.is_key) return {"TEXT", "VARCHAR(255)", "VARCHAR", "NVARCHAR(450)", "VARCHAR2(2000)", "VARCHAR(255)"};
      return {"TEXT", "TEXT", "VARCHAR", "NVARCHAR(MAX)", "VARCHAR2(2000)", "VARCHAR(2000)"};
  }
}

Identifier checked(const Identifier& name, Product product) {
  if (name.text.empty()) throw Error("a column cannot have an empty name: rename the field");
  if (product == Product::postgresql && name.text.size() > max_postgresql_name_bytes) {
    throw Error("the name {} is longer than PostgreSQL's {} bytes", quote(name.text), max_postgresql_name_bytes);
  }
  return as_stored(name, product);
}

std::string name_sql(const NewColumn& column, const Connection& connection) {
  return checked(column.name, connection.product()).sql(connection);
}

std::string column_sql(const NewColumn& column, DatabaseType type, const Connection& connection) {
  const Product product = connection.product();
  return name_sql(column, connection) + " " + type_names(column, product).in(dialect_of(type, product));
}

}  // namespace

Identifier as_stored(Identifier name, Product product) {
  if (name.is_quoted || product == Product::other) return name;
  if (product == Product::postgresql) return {ascii_lower_case(name.text), true};
  for (char& c : name.text) {
    if (product == Product::oracle && c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return {std::move(name.text), true};
}

std::string create_table_sql(const TableReference& table, std::span<const NewColumn> columns, DatabaseType type,
                             const Connection& connection) {
  std::vector<std::string> parts;
  std::vector<std::string> keys;
  for (const NewColumn& column : columns) {
    parts.push_back(column_sql(column, type, connection) +
                    (column.is_key || !column.type->is_nullable ? " NOT NULL" : ""));
    if (column.is_key) keys.push_back(name_sql(column, connection));
  }
  if (!keys.empty()) parts.push_back(fmt::format("PRIMARY KEY ({})", join_names(keys)));
  const Product product = connection.product();
  const TableReference stored{as_stored(table.catalog, product), as_stored(table.schema, product),
                              checked(table.name, product)};
  return fmt::format("CREATE TABLE {} ({})", stored.sql(connection), join_names(parts));
}

std::string add_column_sql(const TableName& table, const NewColumn& column, DatabaseType type,
                           const Connection& connection) {
  return fmt::format("ALTER TABLE {} ADD {}", quoted_table(table, connection), column_sql(column, type, connection));
}

}  // namespace sluice::sql_module
