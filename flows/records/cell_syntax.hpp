#pragma once

// Tells whether the text of a CSV or XML cell looks like a number or a boolean.

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/records/value.hpp>

namespace sluice::records {

/// What a cell of CSV or XML spells, apart from white space around it.
enum class CellSyntax : std::uint8_t {
  other,
  boolean,        ///< `true` or `false`, in any letter case
  number,         ///< digits, with or without a minus and a fraction: `08`, `-.5`
  number_or_code  ///< `+5`, `1e3`, `5.`, or a 0 and then more than a long holds: as likely a code as a number
};

CellSyntax syntax_of(std::string_view text);

/// The trimmed text of a value that is compared as a number, with a point in place of a decimal comma. It may point
/// into `buffer`.
std::string_view with_decimal_point(std::string_view text, std::string& buffer);

inline bool is_blank(std::string_view text) {
  return text.empty() || (static_cast<unsigned char>(text.front()) <= ' ' && trim(text).empty());
}

/// The boolean for a string that is compared as one, such as `True`. Any other value is returned as it is.
Value with_plain_boolean(const Value& value);

}  // namespace sluice::records
