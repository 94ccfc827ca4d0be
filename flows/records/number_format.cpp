#include <algorithm>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/records/cell_syntax.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/number_format.hpp>

namespace sluice::records {
namespace {

constexpr std::size_t group_digits = 3;

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

}  // namespace

std::optional<std::string> NumberFormat::normalize(std::string_view text) const {
  const std::size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const std::size_t first_group = leading_digits(text.substr(sign));
  std::string normal(text.substr(0, sign + first_group));
  text.remove_prefix(normal.size());
  while (!thousands_separator.empty() && text.starts_with(thousands_separator)) {
    text.remove_prefix(thousands_separator.size());
    if (first_group == 0 || first_group > group_digits || normal[sign] == '0' || leading_digits(text) != group_digits) {
      return std::nullopt;
    }
    normal += text.substr(0, group_digits);
    text.remove_prefix(group_digits);
  }
  if (text.starts_with(decimal_separator)) {
    normal += '.';
    text.remove_prefix(1);
  }
  if (text.find('.') != std::string_view::npos) return std::nullopt;
  return normal += text;
}

std::string NumberFormat::advice(std::string_view text) const {
  const bool is_grouped_digits = text.find_first_not_of("0123456789+-.,' ") == std::string_view::npos;
  const std::optional<std::string> normal = normalize(trim(text));
  if (!is_grouped_digits || text.find_first_of(".,' ") == std::string_view::npos || is_blank(text) ||
      (normal && DecimalNumber::parse(*normal))) {
    return {};
  }
  return "; check the Decimal Separator and the Thousands Separator";
}

}  // namespace sluice::records
