#include <array>
#include <charconv>

#include <fmt/core.h>

#include <sluice/flows/records/decimal_number.hpp>

namespace sluice::records {
namespace {

bool take(std::string_view& text, std::string_view any_of) {
  if (text.empty() || any_of.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const auto count = std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }) - text.begin();
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<DecimalNumber> DecimalNumber::parse(std::string_view text) {
  DecimalNumber numeral{.is_negative = text.starts_with('-')};
  take(text, "+-");
  numeral.digits = take_digits(text);
  numeral.point = static_cast<std::int64_t>(numeral.digits.size());
  if (take(text, ".")) numeral.digits += take_digits(text);
  if (numeral.digits.empty()) return std::nullopt;
  if (take(text, "eE")) {
    const bool is_small = text.starts_with('-');
    take(text, "+-");
    const std::string_view digits = take_digits(text);
    std::int32_t exponent = 0;
    if (std::from_chars(digits.begin(), digits.end(), exponent).ec != std::errc()) return std::nullopt;
    numeral.point += is_small ? -exponent : exponent;
  }
  if (!text.empty()) return std::nullopt;

  numeral.digits.erase(numeral.digits.find_last_not_of('0') + 1);
  const std::size_t zeros = std::min(numeral.digits.find_first_not_of('0'), numeral.digits.size());
  numeral.digits.erase(0, zeros);
  numeral.point = numeral.digits.empty() ? 0 : numeral.point - static_cast<std::int64_t>(zeros);
  return numeral;
}

std::string DecimalNumber::plain(std::int64_t least_fraction_digits) const {
  const auto digit = [&](std::int64_t at) { return at >= 0 && at < std::ssize(digits) ? digits[at] : '0'; };
  std::string text = is_negative ? "-" : "";
  if (point <= 0) text += '0';
  for (std::int64_t at = 0; at < point; ++at) text += digit(at);
  const std::int64_t fraction = std::max(fraction_digits(), least_fraction_digits);
  if (fraction > 0) text += '.';
  for (std::int64_t at = 0; at < fraction; ++at) text += digit(point + at);
  return text;
}

std::string DecimalNumber::scientific() const {
  if (digits.empty()) return plain(1);
  return fmt::format("{}{}.{}E{}", is_negative ? "-" : "", digits.front(), digits.size() > 1 ? digits.substr(1) : "0",
                     point - 1);
}

bool DecimalNumber::survives_double() const {
  const std::string text = scientific();
  double number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return false;
  std::array<char, 32> room{};
  return parse({room.data(), std::to_chars(room.begin(), room.end(), number, std::chars_format::scientific).ptr}) ==
         *this;
}

}  // namespace sluice::records
