#pragma once

// Streams the rows of a query through PostgreSQL's ODBC driver, which reads each result whole into memory.
//
// The driver's own cursors (`UseDeclareFetch`) are of no use: if the connection ends within any page of rows but the
// first, it crashes the process. So the cursor is declared and fetched here, by ordinary statements.

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module::odbc {

/// Whether it is one query for which the server allows a cursor.
bool allows_cursor(std::string_view sql);

/// Runs a statement as it is.
using ExecuteDirectly = std::function<std::unique_ptr<Result>(std::string_view sql, std::span<const Parameter>)>;

/// Outside a transaction, it has one of its own until the last row is read.
std::unique_ptr<Result> select_by_cursor(Connection& connection, ExecuteDirectly execute, std::string_view sql,
                                         std::span<const Parameter> parameters);

}  // namespace sluice::sql_module::odbc
