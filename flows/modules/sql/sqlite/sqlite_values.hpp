#pragma once

// SQLite stores five kinds of value, and any of them in any column. These functions relate them to the types that
// columns are declared with, and to the values of records.

#include <cstdint>
#include <string_view>

#include <sluice/flows/modules/sql/sqlite/sqlite_handle.hpp>

namespace sluice::sql_module {

/// The type, its name, precision and scale, from a declaration such as `DECIMAL(10, 2)`. Every integer has 64 bits and
/// every float is a double, whatever it is declared as.
Column declared_sqlite_column(std::string_view declaration);

/// `index` counts from 1. The value is copied.
void bind_sqlite_value(SqliteHandle& handle, sqlite3_stmt* statement, int index, const records::Value& value,
                       SqlType type);

/// A stored number as the value of a column of that type. In a temporal column, an integer counts from 1970 in units of
/// `unit_millis`, as sqlite-jdbc writes it, and a float is a Julian day.
records::Value from_sqlite_integer(std::int64_t number, SqlType type, std::int64_t unit_millis, records::Arena& arena);
records::Value from_sqlite_float(double number, SqlType type, records::Arena& arena);
/// The value may point into `text`.
records::Value from_sqlite_text(std::string_view text, SqlType type, records::Arena& arena);

}  // namespace sluice::sql_module
