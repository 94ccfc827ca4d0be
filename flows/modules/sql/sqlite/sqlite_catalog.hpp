#pragma once

// What SQLite says of its tables. As with sqlite-jdbc, they have no catalog, and a listing has no schemas.

#include <optional>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module {

/// A schema is the name of an attached database.
std::optional<TableDescription> describe_sqlite_table(Connection& connection, const TableName& table);

std::vector<ListedTable> list_sqlite_tables(Connection& connection, const TableFilter& filter);

}  // namespace sluice::sql_module
