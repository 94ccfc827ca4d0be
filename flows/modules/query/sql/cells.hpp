#pragma once

// How the values of records are represented inside SQLite, which would round a decimal and has no dates or records.
//
// Null is null, a boolean is an integer, and a string is text. Every other value is text too, prefixed by a byte that
// never occurs in UTF-8. So SQLite only moves, sorts and groups values, using the collation `by_value`, and they come
// out unchanged.

#include <string>
#include <string_view>

#include <sluice/flows/sdk/records.hpp>

struct sqlite3_context;
struct sqlite3_value;

namespace sluice::query_module::sql {

/// For a value that is not null. A boolean is text here, which sorts among strings such as `True`. The view lasts as
/// long as the value and `buffer`.
std::string_view to_cell(const records::Value& value, std::string& buffer);

/// Sets the value as the result of an SQLite function or column.
void set_result(sqlite3_context* context, const records::Value& value, std::string& buffer);

/// Its texts point into the cell.
records::Value from_cell(sqlite3_value* cell, records::Arena& arena);

/// For two values that are compared as the same kind, numbers or booleans, and may be strings. `08` equals 8. `1e3` and
/// `+5` may be codes, so each sorts beside its number and equals only itself.
int compare_as_typed(const records::Value& one, const records::Value& other);

/// The collation: strings by code point, and then each other kind by its own order.
int compare_cells(std::string_view one, std::string_view other);

}  // namespace sluice::query_module::sql
