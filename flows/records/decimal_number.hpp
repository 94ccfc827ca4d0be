#pragma once

// Parses and prints decimal numbers exactly, without going through a double.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::records {

/// A number in decimal, exactly and of any size: 0.`digits` times 10 to the power `point`.
struct DecimalNumber {
  bool is_negative = false;
  std::string digits;  ///< with no zero at either end, so empty for zero
  std::int64_t point = 0;

  /// Takes a sign, leading zeros, a point at either end, and an exponent.
  static std::optional<DecimalNumber> parse(std::string_view text);

  std::int64_t whole_digits() const { return std::max<std::int64_t>(point, 0); }
  std::int64_t fraction_digits() const {
    return std::max<std::int64_t>(static_cast<std::int64_t>(digits.size()) - point, 0);
  }

  /// With no exponent, and with zeros up to `least_fraction_digits`. Bound `point` first.
  std::string plain(std::int64_t least_fraction_digits = 0) const;
  /// As `1.5E10`.
  std::string scientific() const;

  /// Whether the nearest double prints as this same number.
  bool survives_double() const;

  bool operator==(const DecimalNumber&) const = default;
};

/// The lengths of the parts of a number that is spelled as in JSON, with no exponent.
struct PlainNumber {
  std::size_t whole_digits = 0;
  std::size_t fraction_digits = 0;

  static std::optional<PlainNumber> parse(std::string_view text) {
    const char* at = text.data();
    const char* const end = at + text.size();
    const auto digits = [&] {
      const char* const start = at;
      while (at != end && *at >= '0' && *at <= '9') ++at;
      return static_cast<std::size_t>(at - start);
    };
    if (at != end && *at == '-') ++at;
    const bool starts_with_zero = at != end && *at == '0';
    PlainNumber number{digits()};
    if (number.whole_digits == 0 || (starts_with_zero && number.whole_digits > 1)) return std::nullopt;
    if (at == end) return number;
    if (*at++ != '.') return std::nullopt;
    number.fraction_digits = digits();
    return number.fraction_digits > 0 && at == end ? std::optional(number) : std::nullopt;
  }
};

}  // namespace sluice::records
