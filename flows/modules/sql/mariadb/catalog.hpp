#pragma once

// What information_schema says of tables. A database of MySQL may be named as a catalog or as a schema.

#include <optional>
#include <vector>

#include <sluice/flows/modules/sql/mariadb/values.hpp>

namespace sluice::sql_module::mariadb {

/// Letter case matters as it does to the server, by its lower_case_table_names.
std::optional<TableDescription> describe_table(Connection& connection, const ValueCodec& codec, const TableName& table);

std::vector<ListedTable> list_tables(Connection& connection, const Options& options, const TableFilter& filter);

}  // namespace sluice::sql_module::mariadb
