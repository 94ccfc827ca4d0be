#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/statement/argument_values.hpp>
#include <sluice/flows/sdk/codecs.hpp>
#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/time.hpp>

namespace sluice::sql_module {
namespace {

using records::Arena;
using records::Kind;
using records::Value;

/// Far beyond the year 9999, and small enough for any calendar arithmetic.
constexpr std::int64_t max_epoch_millis = 9'000'000'000'000'000;

Value parse_whole_number(std::string_view text, SqlType type, Arena& arena) {
  const std::optional<std::int64_t> number = parse_integer(text);
  if (!number || !fits_integer_type(*number, type)) throw Error("a whole number in the range of that type");
  return records::PlainNumber::parse(text) ? Value::number(text) : arena.integer(*number);
}

Value parse_number(std::string_view text, SqlType type, Arena& arena) {
  const Value number = from_sql_text(text, type, arena);
  const bool is_special = is_floating(type) && (text == "NaN" || text == "Infinity" || text == "-Infinity");
  if (number.kind() != Kind::number && !is_special) throw Error("a number");
  return number;
}

Value parse_truth(std::string_view text, Arena& arena) {
  const Value truth = from_sql_text(text == "T" || text == "F" ? (text == "T" ? "t" : "f") : text, SqlType::bit, arena);
  if (truth.kind() != Kind::boolean) throw Error("true, false, t, f, 1 or 0");
  return truth;
}

Value parse_bytes(std::string_view text, std::string_view format, Arena& arena) {
  if (format.empty() || format == "ascii") {
    if (is_ascii(text)) return Value::bytes(text);
    const std::string bytes = encode_text(text, "ISO-8859-1");
    if (decode_text(bytes, "ISO-8859-1") != text) throw Error("characters up to U+00FF, one for each byte");
    return Value::bytes(arena.keep(bytes));
  }
  if (format != "hex" && format != "base64") throw Error("in the format ascii, hex or base64, which are all there are");
  const auto decoder = codecs::radix_decoder(format == "hex" ? codecs::Radix::hex : codecs::Radix::base64);
  std::string bytes;
  try {
    while (!decoder->convert(text, true, [&](std::string_view part) { bytes += part; })) {
    }
  } catch (const codecs::BadInput&) {
    throw Error("valid {}", format);
  }
  return Value::bytes(arena.keep(bytes));
}

/// ISO 8601, with a space or a `T`. A date or a time is as the text shows it, whatever its offset.
std::optional<Value> parse_iso(std::string_view text, Kind kind, Arena& arena) {
  text = text.substr(0, text.find('['));
  SqlType type = SqlType::timestamp;
  if (kind == Kind::date) {
    constexpr std::size_t date_length = 10;
    if (text.size() > date_length && text.find_first_of("TZ+-", date_length) != date_length) return std::nullopt;
    text = text.substr(0, date_length);
    type = SqlType::date;
  } else if (kind == Kind::time) {
    text.remove_prefix(text.find('T') + 1);
    text = text.substr(0, text.find_first_of("Z+-"));
    type = SqlType::time;
  }
  const Value value = from_sql_text(text, type, arena);
  return value.kind() == kind ? std::optional(value) : std::nullopt;
}

/// `2024-W09-5`. Date patterns count American weeks, and so cannot read it.
std::optional<Value> parse_week_date(std::string_view text) {
  using namespace std::chrono;
  if (text.size() < 10 || text.substr(4, 2) != "-W" || text[8] != '-') return std::nullopt;
  const std::int64_t week_year = parse_integer(text.substr(0, 4)).value_or(0);
  const std::int64_t week = parse_integer(text.substr(6, 2)).value_or(0);
  const std::int64_t day = parse_integer(text.substr(9, 1)).value_or(0);
  if (week_year < 1 || week < 1 || day < 1 || day > 7) return std::nullopt;
  const year its_year(static_cast<int>(week_year));
  const sys_days thursday = sys_days(its_year / January / Thursday[1]) + weeks(week - 1);
  if (year_month_day(thursday).year() != its_year) return std::nullopt;
  return Value::temporal(Kind::date, {seconds((thursday + days(day - 4)).time_since_epoch()).count()});
}

std::optional<Value> parse_by_pattern(std::string_view text, Kind kind, std::string_view pattern,
                                      const time::TimeZone& zone) {
  static const CompileCache<time::DatePattern> patterns;
  const std::optional<time::Instant> instant = patterns.get(pattern).parse(text, zone);
  if (!instant) return std::nullopt;
  return records::as_temporal(kind, Value::temporal(Kind::timestamp, *instant));
}

/// `format` is a date pattern, or the name of a constant of Java's DateTimeFormatter.
std::optional<Value> parse_by_format(std::string_view text, Kind kind, std::string_view format, Arena& arena) {
  const time::TimeZone& local = time::TimeZone::local();
  if (format == "BASIC_ISO_DATE") return parse_by_pattern(text.substr(0, 8), kind, "uuuuMMdd", local);
  if (format == "ISO_ORDINAL_DATE") return parse_by_pattern(text.substr(0, 8), kind, "uuuu-DDD", local);
  if (format == "ISO_WEEK_DATE") {
    const std::optional<Value> date = parse_week_date(text);
    return date ? std::optional(records::as_temporal(kind, *date)) : std::nullopt;
  }
  if (format == "RFC_1123_DATE_TIME") {
    if (kind == Kind::timestamp) return parse_by_pattern(text, kind, "[EEE, ]d MMM uuuu HH:mm[:ss] ['GMT'][XX]", {});
    return parse_by_pattern(text.substr(0, text.rfind(' ')), kind, "[EEE, ]d MMM uuuu HH:mm[:ss]", local);
  }
  const Names iso_formats{"ISO_LOCAL_DATE",       "ISO_OFFSET_DATE",    "ISO_DATE",
                          "ISO_LOCAL_TIME",       "ISO_OFFSET_TIME",    "ISO_TIME",
                          "ISO_DATE_TIME",        "ISO_INSTANT",        "ISO_LOCAL_DATE_TIME",
                          "ISO_OFFSET_DATE_TIME", "ISO_ZONED_DATE_TIME"};
  if (std::ranges::find(iso_formats, format) != iso_formats.end()) return parse_iso(text, kind, arena);
  try {
    return parse_by_pattern(text, kind, format, local);
  } catch (const Error& error) {
    throw Error("in a valid format, which {} is not: {}", quote(format), error.what());
  }
}

Value parse_temporal(std::string_view text, Kind kind, std::string_view format, Arena& arena) {
  if (!format.empty()) {
    if (const std::optional<Value> value = parse_by_format(text, kind, format, arena)) return *value;
    throw Error("in the format {}", quote(format));
  }
  const std::optional<std::int64_t> millis = parse_integer(text);
  if (millis && *millis > -max_epoch_millis && *millis < max_epoch_millis) {
    return records::as_temporal(kind, Value::temporal(Kind::timestamp, time::Instant::of_millis(*millis)));
  }
  if (const std::optional<Value> value = parse_iso(text, kind, arena)) return *value;
  throw Error("milliseconds since 1970, or like {}, unless the argument has a format",
              kind == Kind::date ? "2024-03-01" : (kind == Kind::time ? "14:30:00.250" : "2024-03-01 14:30:00.250"));
}

}  // namespace

bool fits_integer_type(std::int64_t number, SqlType type) {
  if (type == SqlType::tinyint) return std::in_range<std::int8_t>(number);
  if (type == SqlType::smallint) return std::in_range<std::int16_t>(number);
  return type != SqlType::integer || std::in_range<std::int32_t>(number);
}

Value parse_argument(std::string_view text, SqlType type, std::string_view format, Arena& arena) {
  if (is_integer(type)) return parse_whole_number(text, type, arena);
  if (is_number(type)) return parse_number(text, type, arena);
  if (is_boolean(type)) return parse_truth(text, arena);
  if (is_binary(type)) return parse_bytes(text, format, arena);
  if (is_timestamp(type)) return parse_temporal(text, Kind::timestamp, format, arena);
  if (type == SqlType::date) return parse_temporal(text, Kind::date, format, arena);
  if (type == SqlType::time) return parse_temporal(text, Kind::time, format, arena);
  if (!is_valid_utf8(text)) throw Error("valid UTF-8");
  return Value::string(text);
}

}  // namespace sluice::sql_module
