#pragma once

// Reads a floating-point number from users' text.

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace sluice::standard_module {

/// Takes a sign, a point and an exponent, and nothing around them. Nothing if `Real` cannot hold the number.
template <class Real>
std::optional<Real> parse_finite_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Real number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_valid = error == std::errc() && end == text.data() + text.size() && std::isfinite(number);
  return is_valid ? std::optional(number) : std::nullopt;
}

}  // namespace sluice::standard_module
