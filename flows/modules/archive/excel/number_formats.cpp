#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

#include <sluice/flows/modules/archive/excel/number_formats.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/time.hpp>

namespace sluice::archive_module::excel {
namespace {

using records::Kind;
using records::Value;

constexpr std::int64_t day_millis = 86'400'000;

/// The serial numbers of 1 January 1970, in the two date systems.
constexpr std::int64_t epoch_from_1900 = 25'569;
constexpr std::int64_t epoch_from_1904 = 24'107;

/// The days from 1970 to the years 1 and 10000.
constexpr double first_day = -719'162;
constexpr double end_day = 2'932'897;

/// `[h]`, `[mm]` or `[ss]`, without the brackets.
bool is_elapsed_unit(std::string_view text) {
  return std::ranges::any_of(std::array{"hH", "mM", "sS"}, [&](const char* letters) {
    return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
  });
}

/// The shortest digits that read back as the number: Excel writes 0.1 as 0.10000000000000001, and Google Sheets 1 as
/// 1.0.
Value plain_number(double number, records::Arena& arena) {
  std::array<char, 64> digits{};
  const double size = std::abs(number);
  const auto style = size == 0 || (size >= 1e-7 && size < 1e18) ? std::chars_format::fixed : std::chars_format::general;
  const char* const end = std::to_chars(digits.begin(), digits.end(), size == 0 ? 0 : number, style).ptr;
  return Value::number(arena.keep(std::string_view(digits.data(), end)));
}

Value duration_text(std::int64_t millis, records::Arena& arena) {
  const std::int64_t size = std::abs(millis);
  std::string text =
      fmt::format("{}{}:{:02}:{:02}", millis < 0 ? "-" : "", size / 3'600'000, size / 60'000 % 60, size / 1000 % 60);
  if (size % 1000 != 0) text += fmt::format(".{:03}", size % 1000);
  return Value::string(arena.keep(text));
}

std::optional<Value> temporal_value(double days, FormatKind format, bool counts_from_1904, records::Arena& arena) {
  std::int64_t epoch = counts_from_1904 ? epoch_from_1904 : epoch_from_1900;
  if (const double day = days - static_cast<double>(epoch); day < first_day || day >= end_day) return std::nullopt;
  const std::int64_t millis = std::llround(days * static_cast<double>(day_millis));
  if (format == FormatKind::duration) return duration_text(millis, arena);
  if (format == FormatKind::time && millis < 0) return std::nullopt;
  if (format == FormatKind::time && millis < day_millis) {
    return Value::temporal(Kind::time, time::Instant::of_millis(millis));
  }
  // Excel counts a 29 February 1900, which never was. Only programs that do not count it write negative days.
  if (!counts_from_1904 && days >= 0 && days < 60) --epoch;
  time::Instant clock = time::Instant::of_millis(millis - epoch * day_millis);
  if (format == FormatKind::date && millis % day_millis == 0) return Value::temporal(Kind::date, clock);
  clock.seconds = time::TimeZone::local().to_utc(clock.seconds);
  return Value::temporal(Kind::timestamp, clock);
}

}  // namespace

FormatKind kind_of_format(std::string_view code) {
  std::string letters;  // that are not literal, in the first section
  for (std::size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    if (code[at] == '"' || code[at] == '[') {
      const std::size_t end = std::min(code.find(code[at] == '"' ? '"' : ']', at + 1), code.size());
      if (code[at] == '[' && is_elapsed_unit(code.substr(at + 1, end - at - 1))) return FormatKind::duration;
      at = end;
    } else if (code[at] == '\\' || code[at] == '_' || code[at] == '*') {
      ++at;
    } else {
      letters += static_cast<char>(std::tolower(static_cast<unsigned char>(code[at])));
    }
  }
  const auto has = [&](const char* any_of) { return letters.find_first_of(any_of) != std::string::npos; };
  // A unit may follow digits without quotes, as in `0.0 m`. A time has zeros only after its seconds.
  const std::size_t zero = letters.find('0');
  if (has("#?") || (zero != std::string::npos && letters.find('s') > zero)) return FormatKind::number;
  if (has("hs")) return has("yd") ? FormatKind::timestamp : FormatKind::time;
  return has("ymd") ? FormatKind::date : FormatKind::number;
}

FormatKind kind_of_built_in_format(std::int64_t id) {
  struct Range {
    std::int64_t first;
    std::int64_t last;
    FormatKind kind;
  };
  using enum FormatKind;
  // ECMA-376, part 1, 18.8.30. The ids 27 to 36 and those from 50 are for Chinese, Japanese, Korean and Thai.
  constexpr auto ranges = std::to_array<Range>({{14, 17, date},
                                                {18, 21, time},
                                                {22, 22, timestamp},
                                                {27, 31, date},
                                                {32, 33, time},
                                                {34, 36, date},
                                                {45, 45, time},
                                                {46, 46, duration},
                                                {47, 47, time},
                                                {50, 58, date},
                                                {71, 74, date},
                                                {75, 76, time},
                                                {77, 77, timestamp},
                                                {78, 78, time},
                                                {79, 79, duration},
                                                {80, 80, time},
                                                {81, 81, date}});
  for (const Range& range : ranges) {
    if (id >= range.first && id <= range.last) return range.kind;
  }
  return number;
}

std::optional<Value> number_value(std::string_view text, FormatKind format, bool counts_from_1904,
                                  records::Arena& arena) {
  text = trim(text);
  const char* const end = text.end();
  if (std::int64_t whole = 0; format == FormatKind::number) {
    const auto result = std::from_chars(text.begin(), end, whole);
    if (result.ec == std::errc() && result.ptr == end) return arena.integer(whole);
  }
  double number = 0;
  const auto result = std::from_chars(text.begin(), end, number);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(number)) return std::nullopt;
  if (format != FormatKind::number) {
    if (const auto temporal = temporal_value(number, format, counts_from_1904, arena)) return temporal;
  }
  return plain_number(number, arena);
}

}  // namespace sluice::archive_module::excel
