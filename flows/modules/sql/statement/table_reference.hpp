#pragma once

// Turns the names that users write into SQL in which they can only be names, whatever their text.
//
//     const TableReference table = TableReference::parse("", "", "sales.\"Order Lines\"");
//     connection.run("DELETE FROM " + table.sql(connection));

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module {

/// One name as a user wrote it, such as `id` or `"Order Id"`.
struct Identifier {
  /// Removes white space around it, and one pair of any database's quotes: `""`, two backticks, or `[]`.
  static Identifier parse(std::string_view written);

  /// The names in a list with commas between them. Empty items are left out.
  static std::vector<Identifier> parse_list(std::string_view written);

  /// A plain word that had no quotes stays bare, so that the database gives it its usual letter case. Anything else is
  /// put in the connection's quotes. Throws Error for a zero byte.
  std::string sql(const Connection& connection) const;

  std::string text;  ///< without quotes
  bool is_quoted = false;
};

/// A table as a user names it.
struct TableReference {
  /// `table` may be `schema.table` or `catalog.schema.table`, and each part may be in quotes. Its parts take the place
  /// of `catalog` and `schema`, which may be empty. Any other text is one name. With `quotes_all`, every part counts as
  /// quoted. Throws Error if `table` is blank.
  static TableReference parse(std::string_view catalog, std::string_view schema, std::string_view table,
                              bool quotes_all = false);

  /// For Connection::describe_table().
  TableName table_name() const { return {catalog.text, schema.text, name.text}; }

  /// With each part as by Identifier::sql(). Parts that the database has no use for are left out.
  std::string sql(const Connection& connection) const;

  /// For messages: `sales.Order Lines`.
  std::string text() const;

  /// Asks the database. The second throws Error if there is no such table.
  std::optional<TableDescription> find(Connection& connection) const;
  TableDescription describe(Connection& connection) const;

  /// What describe() throws.
  Error not_found() const;

  Identifier catalog;
  Identifier schema;
  Identifier name;
};

/// The SQL for a name that the database itself has given, with every part in quotes.
std::string quoted_table(const TableName& table, const Connection& connection);

}  // namespace sluice::sql_module
