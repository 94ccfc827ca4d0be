#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/chrono.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice {
namespace {

struct Unit {
  std::uint64_t factor;
  std::string_view symbol;     ///< how it is written
  std::string_view spellings;  ///< how it may be read, each between spaces
};

constexpr std::array size_units{
    Unit{1, "B", " b "},
    Unit{kibibytes(1).bytes, "KB", " kb "},
    Unit{mebibytes(1).bytes, "MB", " mb "},
    Unit{gibibytes(1).bytes, "GB", " gb "},
    Unit{gibibytes(1024).bytes, "TB", " tb "},
};

constexpr std::uint64_t second = 1'000'000'000;
constexpr std::uint64_t day = second * 86'400;
constexpr std::array time_units{
    Unit{1, "ns", " ns nano nanos nanosecond nanoseconds "},
    Unit{1'000'000, "ms", " ms milli millis millisecond milliseconds "},
    Unit{second, "s", " s sec secs second seconds "},
    Unit{second * 60, "min", " m min mins minute minutes "},
    Unit{second * 3600, "h", " h hr hrs hour hours "},
    Unit{day, "d", " d day days "},
    Unit{day * 7, "wk", " w wk wks week weeks "},
};

/// Reads a number and a unit, and returns their product. A long double holds every 64-bit integer exactly.
std::optional<long double> read_quantity(std::string_view text, std::span<const Unit> units) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const std::size_t unit_start = text.find_first_not_of(" \t", digits.size());
  if (unit_start == std::string_view::npos || text.find(' ', unit_start) != std::string_view::npos) return std::nullopt;

  long double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;

  const std::string word = boost::to_lower_copy(fmt::format(" {} ", text.substr(unit_start)), std::locale::classic());
  for (const Unit& unit : units) {
    if (unit.spellings.find(word) != std::string_view::npos) return number * static_cast<long double>(unit.factor);
  }
  return std::nullopt;
}

/// With at most one decimal.
std::string write_quantity(double amount, const Unit& unit) {
  std::string number = fmt::format("{:.1f}", amount / static_cast<double>(unit.factor));
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return fmt::format("{} {}", number, unit.symbol);
}

const Unit& largest_unit_in(double amount, std::span<const Unit> units) {
  while (units.size() > 1 && static_cast<double>(units[1].factor) <= amount) units = units.subspan(1);
  return units.front();
}

}  // namespace

ByteSize parse_size(std::string_view text) {
  const auto bytes = read_quantity(text, size_units);
  if (!bytes || text.starts_with('.') || text[text.find_last_of("0123456789.")] == '.') {
    throw Error("{} is not a size: write a number and B, KB, MB, GB or TB, such as \"1.5 MB\"", quote(text));
  }
  if (*bytes >= 0x1p63L) throw Error("{} is too large: a size must be below 2^63 bytes", quote(text));
  return {static_cast<std::uint64_t>(*bytes)};
}

Duration parse_duration(std::string_view text) {
  const auto nanoseconds = read_quantity(text, time_units);
  if (!nanoseconds) {
    throw Error("{} is not a duration: write a number and ns, ms, sec, min, hours, days or weeks, such as \"10 min\"",
                quote(text));
  }
  if (*nanoseconds > day * 36'525) throw Error("{} is too long: a duration may be at most 100 years", quote(text));
  return Duration(std::llround(*nanoseconds));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool parse_boolean(std::string_view text) {
  if (equals_ignoring_case(text, "true")) return true;
  if (equals_ignoring_case(text, "false")) return false;
  throw Error("{} is neither true nor false", quote(text));
}

std::string to_text(ByteSize size) {
  const auto bytes = static_cast<double>(size.bytes);
  return write_quantity(bytes, largest_unit_in(bytes, size_units));
}

std::string to_text(Duration duration) {
  const auto nanoseconds = static_cast<double>(duration.count());
  const double magnitude = std::abs(nanoseconds);
  // A tenth of a millisecond reads better than six digits of nanoseconds, and zero is best told in milliseconds too.
  const bool is_tiny = magnitude > 0 && magnitude < 100'000;
  return write_quantity(nanoseconds, largest_unit_in(magnitude, std::span(time_units).subspan(is_tiny ? 0 : 1)));
}

std::string utc_text(TimePoint time) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(seconds), epoch_millis(time) % 1000);
}

}  // namespace sluice
