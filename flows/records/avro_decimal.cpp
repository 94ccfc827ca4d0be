#include <algorithm>
#include <ranges>

#include <sluice/flows/records/avro_decimal.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/decimal_number.hpp>

namespace sluice::records {
namespace {

/// Some writers exceed the precision that they declare, and such a value is still accepted.
constexpr std::size_t spare_bytes = 16;

/// Digits in any base up to 256, the lowest first.
using Digits = std::basic_string<char8_t>;

template <unsigned From, unsigned To>
Digits rebase(const Digits& from) {
  Digits to;
  for (unsigned carry : std::views::reverse(from)) {
    for (char8_t& digit : to) {
      carry += digit * From;
      digit = static_cast<char8_t>(carry % To);
      carry /= To;
    }
    for (; carry != 0; carry /= To) to += static_cast<char8_t>(carry % To);
  }
  return to;
}

void negate(Digits& bytes) {
  bool carries = true;
  for (char8_t& byte : bytes) {
    byte = static_cast<char8_t>((byte ^ 0xFFU) + (carries ? 1U : 0U));
    carries = carries && byte == 0;
  }
}

bool is_negative(const Digits& bytes) { return !bytes.empty() && bytes.back() >= 0x80; }

}  // namespace

std::string avro_decimal_text(std::string_view bytes, const Type& type) {
  Digits number(bytes.rbegin(), bytes.rend());
  const bool has_sign = is_negative(number);
  if (has_sign) negate(number);
  number.erase(number.find_last_not_of(char8_t{0}) + 1);
  if (number.size() > type.precision / 2 + spare_bytes) {
    throw CoercionError("", fmt::format("{} bytes are too many for {}", bytes.size(), describe(type)));
  }
  Digits digits = rebase<256, 10>(number);
  digits.resize(std::max<std::size_t>(digits.size(), type.scale + 1));
  std::string text = has_sign ? "-" : "";
  for (std::size_t left = digits.size(); left > 0; --left) {
    if (left == type.scale) text += '.';
    text += static_cast<char>('0' + digits[left - 1]);
  }
  return text;
}

std::string avro_decimal_bytes(std::string_view number, const Type& type) {
  const DecimalNumber numeral = DecimalNumber::parse(number).value();
  Digits digits(static_cast<std::size_t>(numeral.point + type.scale - std::ssize(numeral.digits)), 0);
  for (const char digit : std::views::reverse(numeral.digits)) digits += static_cast<char8_t>(digit - '0');
  Digits bytes = rebase<10, 256>(digits);
  const bool has_sign = numeral.is_negative && !bytes.empty();
  if (has_sign) negate(bytes);
  const char8_t filler = has_sign ? 0xFF : 0;
  if (bytes.empty() || is_negative(bytes) != has_sign) bytes += filler;
  if (type.size > 0) {
    if (bytes.size() > type.size)
      throw CoercionError("", fmt::format("{} does not fit in {} bytes", number, type.size));
    bytes.resize(type.size, filler);
  }
  return {bytes.rbegin(), bytes.rend()};
}

}  // namespace sluice::records
