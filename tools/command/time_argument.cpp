#include <algorithm>
#include <cctype>
#include <ctime>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/time_argument.hpp>

namespace sluice::command {
namespace {

using namespace std::chrono_literals;

std::optional<TimeArgument> parse_date(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return c == 't' || c == 'T' ? ' ' : std::toupper(c); });
  std::tm parts{};
  const char* rest = text.c_str();
  const auto read = [&](const char* format) {
    std::tm tried = parts;
    const char* end = strptime(rest, format, &tried);
    if (end != nullptr) std::tie(parts, rest) = std::pair(tried, end);
    return end != nullptr;
  };
  if (!read("%Y-%m-%d") && !read("%Y/%m/%d")) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (!date.ok() || parts.tm_year < 70 || parts.tm_year > 300) return std::nullopt;

  const bool has_time = read(" %H:%M");
  Duration unit = has_time && read(":%S") ? 1s : 1min;
  Duration fraction{};
  if (unit == 1s && (*rest == '.' || *rest == ',')) {
    for (++rest; std::isdigit(static_cast<unsigned char>(*rest)) != 0; ++rest) fraction += (unit /= 10) * (*rest - '0');
  }
  const bool has_zone = read(" %z");
  if (*rest != '\0') return std::nullopt;

  const auto moment = [&](int days_later) {
    std::tm day = parts;
    day.tm_mday += days_later;
    day.tm_isdst = -1;
    return TimePoint(std::chrono::seconds(has_zone ? timegm(&day) - parts.tm_gmtoff : std::mktime(&day))) + fraction;
  };
  return TimeArgument{moment(0), (has_time ? moment(0) + std::max<Duration>(unit, 1ns) : moment(1)) - 1ns};
}

}  // namespace

TimeArgument parse_time_argument(std::string_view text, TimePoint now) {
  if (const std::optional<TimeArgument> date = parse_date(std::string(trim(text)))) return *date;
  try {
    const TimePoint then = now - parse_duration(text.ends_with(" ago") ? text.substr(0, text.size() - 4) : text);
    return {then, then};
  } catch (const Error&) {
    throw Error("{} is not a time: write it with the year first, as in 2025-03-01 14:30, or as an age, such as 10 min",
                quote(text));
  }
}

}  // namespace sluice::command
