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

/// The first byte of a cell is this plus the Kind.
inline constexpr unsigned first_tag = 0xF5;
inline constexpr char number_tag = static_cast<char>(first_tag + static_cast<unsigned>(records::Kind::number));
inline constexpr std::string_view null_cell = "\365";

/// Null and booleans are text here too, and a boolean sorts among strings such as `True`. The view lasts as
/// long as the value and `buffer`.
std::string_view to_cell(const records::Value& value, std::string& buffer);

/// The inverse of to_cell(). Its texts point into the cell.
records::Value from_cell(std::string_view cell, records::Arena& arena);

/// The cell for one of SQLite's values, which it may point into.
std::string_view cell_of(sqlite3_value* value);

/// Sets the cell as the result of an SQLite function or column.
void set_result(sqlite3_context* context, std::string_view cell);

/// For two values that are compared as the same kind, numbers or booleans, and may be strings. `08` equals 8. `1e3` and
/// `+5` may be codes, so each sorts beside its number and equals only itself.
int compare_as_typed(const records::Value& one, const records::Value& other);

/// The collation: strings by code point, and then each other kind by its own order.
int compare_cells(std::string_view one, std::string_view other);

}  // namespace sluice::query_module::sql
