#pragma once

#include <cstdint>
#include <string_view>

#include <sluice/flows/records/value.hpp>
#include <sluice/flows/text.hpp>

namespace sluice::records {

/// What a cell of CSV or XML spells, apart from white space around it.
enum class CellSpelling : std::uint8_t {
  other,
  boolean,        ///< `true` or `false`, in any letter case
  number,         ///< digits, with or without a minus and a fraction: `08`, `-.5`
  number_or_code  ///< `+5`, `1e3` or `5.`, which may as well be a phone number, a hash or an ordinal
};

CellSpelling spelling_of(std::string_view text);

inline bool is_blank(std::string_view text) {
  return text.empty() || (static_cast<unsigned char>(text.front()) <= ' ' && trim(text).empty());
}

/// The boolean for a string that is compared as one, such as `True`. Any other value is returned as it is.
Value with_plain_boolean(const Value& value);

}  // namespace sluice::records
