#pragma once

// Describes and lists tables by ODBC's catalog functions, and by queries for what those do not tell.

#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/odbc/results.hpp>

namespace sluice::sql_module::odbc {

class Catalog {
 public:
  Catalog(Connection& connection, Worker& worker, const Dialect& dialect)
      : connection_(connection), worker_(worker), dialect_(dialect) {}

  std::optional<TableDescription> describe(const TableName& table);
  std::vector<ListedTable> list(const TableFilter& filter);

 private:
  std::optional<TableDescription> describe_exactly(const TableName& table);
  std::string default_schema(const std::string& table);
  void add_details(TableDescription& description, const TableName& found);
  std::string as_pattern(const std::string& name) const;
  std::string as_unquoted(std::string name) const;

  Connection& connection_;
  Worker& worker_;
  const Dialect& dialect_;
};

}  // namespace sluice::sql_module::odbc
