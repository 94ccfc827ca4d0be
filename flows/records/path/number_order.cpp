#include <algorithm>
#include <tuple>

#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/path/number_order.hpp>

namespace sluice::records {
namespace {

/// What orders plain numbers that have no sign.
std::pair<std::size_t, std::string_view> order_of(std::string_view text, const PlainNumber& parts) {
  if (parts.fraction_digits > 0) text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return {parts.whole_digits, text};
}

int sign_of(const DecimalNumber& number) {
  if (number.digits.empty()) return 0;
  return number.is_negative ? -1 : 1;
}

}  // namespace

std::partial_ordering compare_numbers(std::string_view one, std::string_view other) {
  if (!one.starts_with('-') && !other.starts_with('-')) {
    const std::optional<PlainNumber> left = PlainNumber::parse(one);
    const std::optional<PlainNumber> right = PlainNumber::parse(other);
    if (left && right) return order_of(one, *left) <=> order_of(other, *right);
  }
  const std::optional<DecimalNumber> left = DecimalNumber::parse(one);
  const std::optional<DecimalNumber> right = DecimalNumber::parse(other);
  if (!left || !right) return std::partial_ordering::unordered;
  const int sign = sign_of(*left);
  if (sign == 0 || sign != sign_of(*right)) return sign <=> sign_of(*right);
  const auto by_size = std::tie(left->point, left->digits) <=> std::tie(right->point, right->digits);
  return sign > 0 ? by_size : 0 <=> by_size;
}

}  // namespace sluice::records
