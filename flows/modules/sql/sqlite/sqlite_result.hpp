#pragma once

// The rows of SQLite's statements.
//
// Unless the file is in WAL mode, a query that has rows left keeps every writer from committing. A flow that reads a
// table under back pressure, and writes to the same file further on, would then wait for itself. So such a query is
// run to its end at once, into a SpillingList, and its rows are read from there. A query that blocks no one streams.

#include <memory>
#include <span>
#include <string_view>

#include <sluice/flows/modules/sql/sqlite/sqlite_handle.hpp>

namespace sluice::sql_module {

/// Does Connection::execute().
std::unique_ptr<Result> execute_on_sqlite(SqliteHandle& handle, std::string_view sql,
                                          std::span<const Parameter> parameters);

/// Throws Refusal unless the statement has that many parameters.
void check_sqlite_parameters(sqlite3_stmt* statement, std::size_t count);

}  // namespace sluice::sql_module
