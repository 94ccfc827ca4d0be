#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include <sluice/flows/modules/query/sql/number.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::int64_t max_digits = 38;

records::DecimalNumber numeral_of(std::string_view digits) {
  std::optional<records::DecimalNumber> numeral = records::DecimalNumber::parse(digits);
  if (!numeral) throw Error("{} is not a number that can be worked with", quote(digits));
  return std::move(*numeral);
}

void check_divisor(const Number& divisor) {
  if (divisor.is_zero()) throw Error("division by zero");
}

int sign_of(const records::DecimalNumber& numeral) {
  if (numeral.digits.empty()) return 0;
  return numeral.is_negative ? -1 : 1;
}

}  // namespace

Number Number::of_real(double real) {
  if (!std::isfinite(real)) throw Error("a result is not a finite number");
  Number number;
  number.real_ = real;
  number.is_real_ = true;
  return number;
}

Number Number::parse(std::string_view digits) {
  // Most numbers are short, positive and have no exponent.
  if (digits.size() <= std::numeric_limits<std::int64_t>::digits10) {
    std::int64_t units = 0;
    std::size_t point = digits.size() - 1;
    std::size_t at = 0;
    for (; at < digits.size() && digits[at] >= '.' && digits[at] <= '9'; ++at) {
      if (digits[at] == '.') {
        point = at;
      } else {
        units = units * 10 + (digits[at] - '0');
      }
    }
    if (at == digits.size()) {
      Number number(units);
      number.scale_ = static_cast<std::int32_t>(at - 1 - point);
      return number;
    }
  }
  const std::optional<records::PlainNumber> plain = records::PlainNumber::parse(digits);
  if (plain && plain->whole_digits + plain->fraction_digits <= max_digits) {
    Number number;
    for (const char c : digits) {
      if (c >= '0') number.units_ = number.units_ * 10 + (c - '0');
    }
    number.scale_ = static_cast<std::int32_t>(plain->fraction_digits);
    return digits.front() == '-' ? -number : number;
  }
  const records::DecimalNumber numeral = numeral_of(digits);
  if (numeral.whole_digits() + numeral.fraction_digits() < max_digits) return parse(numeral.plain());
  double real = 0;
  if (std::from_chars(digits.begin(), digits.end(), real).ec != std::errc()) {
    throw Error("{} is too large or too small to compute with", quote(digits));
  }
  return of_real(real);
}

bool Number::widen(std::int64_t scale) {
  if (is_real_) return false;
  for (Wide next = 0; scale_ < scale; ++scale_, units_ = next) {
    if (scale > max_digits || __builtin_mul_overflow(units_, 10, &next)) return false;
  }
  return true;
}

Number Number::operator+(const Number& other) const {
  Number sum = *this;
  Number addend = other;
  if (sum.align(addend) && !__builtin_add_overflow(sum.units_, addend.units_, &sum.units_)) return sum;
  return of_real(real() + other.real());
}

Number Number::operator-() const { return *this * Number(-1); }

Number Number::operator*(const Number& other) const {
  Number product;
  product.scale_ = scale_ + other.scale_;
  const bool is_exact = !is_real_ && !other.is_real_ && product.scale_ <= max_digits;
  if (is_exact && !__builtin_mul_overflow(units_, other.units_, &product.units_)) return product;
  return of_real(real() * other.real());
}

Number Number::operator%(const Number& other) const {
  check_divisor(other);
  Number rest = *this;
  Number divisor = other;
  if (!rest.align(divisor)) return of_real(std::fmod(real(), other.real()));
  rest.units_ = divisor.units_ == -1 ? 0 : rest.units_ % divisor.units_;
  return rest;
}

Number Number::operator/(const Number& other) const {
  check_divisor(other);
  Number dividend = *this;
  Number divisor = other;
  if (!dividend.align(divisor)) return of_real(real() / other.real());
  return of_real(static_cast<double>(dividend.units_) / static_cast<double>(divisor.units_));
}

Number Number::quotient(const Number& other) const {
  check_divisor(other);
  Number result = *this;
  Number divisor = other;
  if (!result.align(divisor)) return of_real(std::trunc(real() / other.real()));
  result.scale_ = 0;
  if (divisor.units_ == -1) return -result;
  result.units_ /= divisor.units_;
  return result;
}

Number Number::rounded(std::int64_t digits, Rounding rounding) const {
  if (digits < -max_digits || digits > max_digits) throw Error("cannot round to more than {} digits", max_digits);
  Number result = is_real_ ? parse(fmt::format("{}", real_)) : *this;
  if (result.is_real_ && std::abs(real_) < 1) result = parse(fmt::format("{:.37f}", real_));
  const bool is_negative = result.units_ < 0;
  if (!result.widen(digits)) throw Error("cannot round a number of more than {} digits", max_digits);
  int first_dropped = 0;
  bool is_inexact = false;
  for (; result.scale_ > digits; --result.scale_, result.units_ /= 10) {
    first_dropped = static_cast<int>(result.units_ % 10);
    is_inexact = is_inexact || first_dropped != 0;
  }
  if (rounding == Rounding::half_up) result.units_ += first_dropped / 5;
  if (rounding == Rounding::floor && is_inexact && is_negative) --result.units_;
  if (rounding == Rounding::ceiling && is_inexact && !is_negative) ++result.units_;
  if (!result.widen(0)) throw Error("cannot round a number of more than {} digits", max_digits);
  return result;
}

double Number::real() const {
  if (is_real_) return real_;
  if (scale_ == 0) return static_cast<double>(units_);
  const std::string text = fmt::format("{}e-{}", units_, scale_);
  double real = 0;
  std::from_chars(text.data(), text.data() + text.size(), real);
  return real;
}

records::Value Number::value(records::Arena& arena) const {
  if (is_real_) return arena.real(real_);
  if (scale_ == 0 && units_ == static_cast<std::int64_t>(units_))
    return arena.integer(static_cast<std::int64_t>(units_));
  std::string text = fmt::format("{:0{}}", units_, scale_ + (units_ < 0 ? 2 : 1));
  if (scale_ > 0) text.insert(text.size() - scale_, 1, '.');
  return records::Value::number(arena.keep(text));
}

int compare_numbers(std::string_view one, std::string_view other) {
  if (one.starts_with('-') && other.starts_with('-')) return compare_numbers(other.substr(1), one.substr(1));
  const std::optional<records::PlainNumber> a = records::PlainNumber::parse(one);
  const std::optional<records::PlainNumber> b = records::PlainNumber::parse(other);
  if (a && b && one.front() != '-' && other.front() != '-') {
    if (a->whole_digits != b->whole_digits) return a->whole_digits < b->whole_digits ? -1 : 1;
    const std::size_t shared = std::min(one.size(), other.size());
    if (const int order = one.substr(0, shared).compare(other.substr(0, shared)); order != 0) return order;
    const auto has_more = [&](std::string_view text) { return text.find_first_not_of(".0", shared) < text.size(); };
    return static_cast<int>(has_more(one)) - static_cast<int>(has_more(other));
  }
  const records::DecimalNumber x = records::DecimalNumber::parse(one).value_or(records::DecimalNumber());
  const records::DecimalNumber y = records::DecimalNumber::parse(other).value_or(records::DecimalNumber());
  if (sign_of(x) != sign_of(y)) return sign_of(x) - sign_of(y);
  if (x.point != y.point) return x.point < y.point ? -sign_of(x) : sign_of(x);
  return sign_of(x) * std::clamp(x.digits.compare(y.digits), -1, 1);
}

}  // namespace sluice::query_module::sql
