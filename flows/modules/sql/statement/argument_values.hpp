#pragma once

// Turns the text of one argument into a value of its JDBC type.

#include <string_view>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module {

/// `format` may be empty. The value points into `text` or `arena`. Throws Error with what the text should have been,
/// such as `a whole number`, and without the text.
records::Value parse_argument(std::string_view text, SqlType type, std::string_view format, records::Arena& arena);

/// Whether a whole number is in the range that Java gives the integer type.
bool fits_integer_type(std::int64_t number, SqlType type);

}  // namespace sluice::sql_module
