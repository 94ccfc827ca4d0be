#include <algorithm>

#include <sluice/flows/records/cell_syntax.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/number_format.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::records {
namespace {

constexpr auto decimal_name = "Decimal Separator";
constexpr auto thousands_name = "Thousands Separator";

constexpr std::size_t group_digits = 3;

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

}  // namespace

PropertySpec NumberFormat::decimal_property() {
  return {.name = decimal_name,
          .summary = "What stands before the fraction of a number: `,` for `1,5`.",
          .type = PropertyType::choice,
          .default_value = ".",
          .choices = {{"."}, {","}}};
}

PropertySpec NumberFormat::thousands_property() {
  return {.name = thousands_name,
          .summary = "What may stand between groups of three digits: `.` for `1.234,5`.",
          .may_be_empty = true};
}

NumberFormat NumberFormat::of(Setup& setup) {
  NumberFormat format{setup.text(decimal_name) == "," ? ',' : '.', setup.text(thousands_name)};
  if (format.thousands_separator.find_first_of(std::string("0123456789+-") + format.decimal_separator) !=
      std::string::npos) {
    setup.refuse(thousands_name, fmt::format("it cannot have a digit, a sign or the {}", decimal_name));
  }
  return format;
}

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
  return fmt::format("; check the {} and the {}", decimal_name, thousands_name);
}

}  // namespace sluice::records
