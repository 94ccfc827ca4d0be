#pragma once

// The Expression Language's conversions between text, numbers, booleans and dates.

#include <array>
#include <cstddef>
#include <string_view>

#include <sluice/flows/expression/scratch.hpp>
#include <sluice/flows/expression/value.hpp>

namespace sluice::expression {

/// The number that a text spells, or null. Throws Error for a whole number that needs more than 64 bits.
Value parse_number(std::string_view text);

/// The same for a number written in an expression, where `1.` and `1e3` count and `0x1F` and `NaN` do not.
Value parse_number_literal(std::string_view text);

/// Whether a value has to change to serve as that type.
inline bool needs_conversion(Value value, Type type) {
  using enum Type;
  constexpr auto set = [](auto... types) { return ((1U << static_cast<unsigned>(types)) | ...); };
  // For each Value::Kind, the types that it serves as.
  static constexpr std::array served{~0U,
                                     set(any, text),
                                     set(any, boolean),
                                     set(any, number, whole),
                                     set(any, number, decimal),
                                     set(any, date),
                                     set(any, instant)};
  return (served[static_cast<std::size_t>(value.kind())] & set(type)) == 0;
}

/// For convert().
Value force_conversion(Value value, Type type, Scratch& scratch);

/// Null stays null, and so becomes a text that is no number. Decimals are written as by Java's Double.toString().
inline Value convert(Value value, Type type, Scratch& scratch) {
  if (needs_conversion(value, type)) [[unlikely]]
    return force_conversion(value, type, scratch);
  return value;
}

}  // namespace sluice::expression
