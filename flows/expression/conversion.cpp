#include <algorithm>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <string>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/conversion.hpp>
#include <sluice/flows/expression/date_text.hpp>

namespace sluice::expression {
namespace {

using Kind = Value::Kind;
using WholeLimits = std::numeric_limits<std::int64_t>;

/// Removes the first character if it is one of `choices`, and returns it, or else 0.
char take_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || std::ranges::find(choices, text.front()) == choices.end()) return 0;
  const char taken = text.front();
  text.remove_prefix(1);
  return taken;
}

bool take_digits(std::string_view& text, bool hex) {
  const auto is_digit = [hex](char c) {
    return (c >= '0' && c <= '9') || (hex && ((c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F')));
  };
  const auto count = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(count);
  return count > 0;
}

/// A text read as sign, digits, point, digits and exponent, any of which may be missing.
struct Numeral {
  explicit Numeral(std::string_view text) {
    negative = take_one_of(text, "+-") == '-';
    magnitude = text;
    hex = text.starts_with("0x") || text.starts_with("0X");
    if (hex) text.remove_prefix(2);
    const bool has_whole_part = take_digits(text, hex);
    has_point = take_one_of(text, ".") != 0;
    has_fraction = take_digits(text, hex);
    has_exponent = take_one_of(text, hex ? "pP" : "eE") != 0;
    if (has_exponent) take_one_of(text, "+-");
    well_formed = (has_whole_part || has_fraction) && has_exponent == take_digits(text, false) && text.empty();
  }

  bool is_whole() const { return !has_point && !has_exponent; }

  std::string_view magnitude;
  bool negative;
  bool hex;
  bool has_point;
  bool has_fraction;
  bool has_exponent;
  bool well_formed;
};

Value whole_of(const Numeral& numeral) {
  const std::string_view digits = numeral.magnitude.substr(numeral.hex ? 2 : 0);
  std::uint64_t magnitude = 0;
  const auto status =
      std::from_chars(digits.data(), digits.data() + digits.size(), magnitude, numeral.hex ? 16 : 10).ec;
  if (status != std::errc{} || magnitude > std::uint64_t{WholeLimits::max()} + (numeral.negative ? 1 : 0)) {
    throw Error("a whole number does not fit in 64 bits");
  }
  return Value::of(static_cast<std::int64_t>(numeral.negative ? 0 - magnitude : magnitude));
}

Value decimal_of(const Numeral& numeral) {
  const std::string_view digits = numeral.magnitude;
  double magnitude = 0;
  if (numeral.hex || std::from_chars(digits.data(), digits.data() + digits.size(), magnitude).ec != std::errc{}) {
    // Unlike from_chars, this reads the prefix 0x, and rounds what is out of range to zero or infinity.
    locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    magnitude = strtod_l(std::string(digits).c_str(), nullptr, plain);
    freelocale(plain);
  }
  return Value::of(numeral.negative ? -magnitude : magnitude);
}

/// Toward zero, as Java's cast does it.
std::int64_t truncate(double decimal) {
  constexpr double limit = 0x1p63;
  if (std::isnan(decimal)) return 0;
  if (std::abs(decimal) >= limit) return decimal > 0 ? WholeLimits::max() : WholeLimits::min();
  return static_cast<std::int64_t>(decimal);
}

Value text_of(Value value, Scratch& scratch) {
  if (value.kind() == Kind::boolean) return Value::of(std::string_view(value.is_true() ? "true" : "false"));
  if (value.kind() == Kind::decimal) return scratch.join(java_double_text(value.decimal()));
  if (value.is_moment()) return scratch.join(date_text(value));
  return scratch.join(DecimalText(value.whole()).view());
}

}  // namespace

Value parse_number(std::string_view text) {
  std::int64_t plain = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), plain);
  if (status == std::errc{} && end == text.data() + text.size()) return Value::of(plain);

  const Numeral numeral(trim(text));
  if (numeral.magnitude == "NaN" || numeral.magnitude == "Infinity") return decimal_of(numeral);
  if (!numeral.well_formed) return {};
  if (numeral.is_whole()) return whole_of(numeral);
  return (numeral.hex ? numeral.has_exponent : numeral.has_fraction) ? decimal_of(numeral) : Value();
}

Value parse_number_literal(std::string_view text) {
  const Numeral numeral(text);
  if (!numeral.well_formed || numeral.hex) return {};
  return numeral.is_whole() ? whole_of(numeral) : decimal_of(numeral);
}

Value force_conversion(Value value, Type type, Scratch& scratch) {
  if (type == Type::text) return text_of(value, scratch);
  if (type == Type::boolean) {
    return Value::of(value.kind() == Kind::text && equals_ignoring_case(trim(value.text()), "true"));
  }
  if (value.kind() == Kind::text) value = parse_number(value.text());
  if (value.is_moment()) value = Value::of(value.moment().millis());
  if (value.is_null() || value.kind() == Kind::boolean) return {};
  if (type == Type::decimal) return Value::of(value.decimal());
  if (type == Type::whole && value.kind() == Kind::decimal) return Value::of(truncate(value.decimal()));
  return value;
}

}  // namespace sluice::expression
