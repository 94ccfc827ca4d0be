#include <sluice/flows/sdk/records/format_properties.hpp>

namespace sluice::records {
namespace {

constexpr auto date_format = "Date Format";
constexpr auto time_format = "Time Format";
constexpr auto timestamp_format = "Timestamp Format";
constexpr auto decimal_name = "Decimal Separator";
constexpr auto thousands_name = "Thousands Separator";

NumberFormat read_number_format(Setup& setup) {
  NumberFormat format{setup.text(decimal_name) == "," ? ',' : '.', setup.text(thousands_name)};
  if (format.thousands_separator.find_first_of(std::string("0123456789+-") + format.decimal_separator) !=
      std::string::npos) {
    setup.refuse(thousands_name, fmt::format("it cannot have a digit, a sign or the {}", decimal_name));
  }
  return format;
}

}  // namespace

PropertySpec decimal_separator_property() {
  return {.name = decimal_name,
          .summary = "What stands before the fraction of a number: `,` for `1,5`.",
          .type = PropertyType::choice,
          .default_value = ".",
          .choices = {{"."}, {","}}};
}

PropertySpec thousands_separator_property() {
  return {.name = thousands_name,
          .summary = "What may stand between groups of three digits: `.` for `1.234,5`.",
          .may_be_empty = true};
}

std::vector<PropertySpec> temporal_format_properties() {
  const auto property = [](const char* name, const char* what, const char* example) {
    return PropertySpec{
        .name = name,
        .summary = fmt::format("The pattern of {}, such as `{}`. Without it, milliseconds since 1970.", what, example)};
  };
  return {property(date_format, "dates", "dd/MM/yyyy"), property(time_format, "times", "HH:mm:ss"),
          property(timestamp_format, "timestamps", "yyyy-MM-dd HH:mm:ss")};
}

ValueFormats read_value_formats(Setup& setup) {
  const auto pattern = [&](const char* name) -> std::optional<time::DatePattern> {
    try {
      if (setup.has(name)) return time::DatePattern(setup.text(name));
    } catch (const Error& error) {
      setup.refuse(name, error.what());
    }
    return std::nullopt;
  };
  return {pattern(date_format), pattern(time_format), pattern(timestamp_format), read_number_format(setup)};
}

}  // namespace sluice::records
