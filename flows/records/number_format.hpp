#pragma once

// The decimal and thousands separators of numbers in CSV and XML.

#include <optional>
#include <string>
#include <string_view>

namespace sluice::records {

/// How a format that has only text spells numbers, such as `1.234,50`.
struct NumberFormat {
  char decimal_separator = '.';
  std::string thousands_separator;

  bool is_default() const { return decimal_separator == '.' && thousands_separator.empty(); }

  /// The text with a decimal point and no thousands separators, which still may be no number. Nothing if it has a point
  /// that is neither separator, or a group that is not of three digits.
  std::optional<std::string> normalize(std::string_view text) const;

  /// For a text that was refused as a number: a hint to append to the error message, if other separators would explain
  /// it.
  std::string advice(std::string_view text) const;
};

}  // namespace sluice::records
