#pragma once

// The DDL that makes a table, or adds a column, for the fields of records. Each function throws Error for a name that
// the database cannot have.

#include <span>
#include <string>

#include <sluice/flows/modules/sql/statement/database_type.hpp>
#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::sql_module {

struct NewColumn {
  Identifier name;
  const records::Type* type;
  bool is_key = false;
};

/// The name that the database would store for one that has no quotes: in lower case on PostgreSQL, in upper case on
/// Oracle. The result counts as quoted, so that it may be a keyword too.
Identifier as_stored(Identifier name, Product product);

std::string create_table_sql(const TableReference& table, std::span<const NewColumn> columns, DatabaseType type,
                             const Connection& connection);

/// The column allows null, which the rows that are there then have.
std::string add_column_sql(const TableName& table, const NewColumn& column, DatabaseType type,
                           const Connection& connection);

}  // namespace sluice::sql_module
