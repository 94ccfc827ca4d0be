#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/sdk/calendar.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/json_records.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Kind;
using records::Value;
using time::Field;

constexpr std::size_t nano_digits = 9;

bool has_zone(SqlType type) { return type == SqlType::time_with_zone || type == SqlType::timestamp_with_zone; }

std::optional<Kind> temporal_kind(SqlType type) {
  if (type == SqlType::date) return Kind::date;
  if (type == SqlType::time || type == SqlType::time_with_zone) return Kind::time;
  return is_timestamp(type) ? std::optional(Kind::timestamp) : std::nullopt;
}

/// Writes exactly `width` digits, and returns their end.
char* write_digits(std::int64_t number, std::size_t width, char* out) {
  for (std::size_t place = width; place-- > 0; number /= 10) out[place] = static_cast<char>('0' + number % 10);
  return out + width;
}

char* write_field(char separator, const time::LocalTime& clock, Field field, char* out) {
  *out = separator;
  return write_digits(clock.get(field), 2, out + 1);
}

void print_temporal(const Value& value, bool with_offset, std::string& buffer) {
  const Kind kind = value.kind();
  const time::Instant instant = value.instant();
  const std::int32_t offset = kind == Kind::date ? 0 : time::TimeZone::local().offset_at(instant);
  const time::LocalTime clock(instant.seconds + (kind == Kind::timestamp ? offset : 0), instant.nanos);

  std::array<char, 64> room{};
  char* out = room.data();
  if (kind != Kind::time) {
    const std::int64_t year = clock.get(Field::year_of_era);
    out = year < 10'000 ? write_digits(year, 4, out) : std::to_chars(out, room.end(), year).ptr;
    out = write_field('-', clock, Field::day, write_field('-', clock, Field::month, out));
  }
  if (kind != Kind::date) {
    if (kind == Kind::timestamp) *out++ = ' ';
    out = write_digits(clock.get(Field::hour), 2, out);
    out = write_field(':', clock, Field::second, write_field(':', clock, Field::minute, out));
    if (instant.nanos != 0) {
      *out = '.';
      out = write_digits(instant.nanos, nano_digits, out + 1);
      while (out[-1] == '0') --out;
    }
  }
  buffer.assign(room.data(), out);
  if (with_offset) time::append_offset(offset, time::OffsetLayout::colon_seconds, buffer);
  if (kind != Kind::time && clock.get(Field::era) == 0) buffer += " BC";
}

/// JSON has no temporal values, and ISO 8601 is what the databases can cast back.
const records::ValueFormats& json_formats() {
  static const records::ValueFormats formats{.date = time::DatePattern("uuuu-MM-dd"),
                                             .time = time::DatePattern("HH:mm:ss.SSSSSS"),
                                             .timestamp = time::DatePattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSXXX")};
  return formats;
}

/// Each of these removes what it finds from the start of `text`.
bool take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

std::int64_t value_of(std::string_view digits) {
  std::int64_t number = 0;
  for (const char digit : digits) number = number * 10 + (digit - '0');
  return number;
}

/// Negative unless there are from `least` to `most` digits.
std::int64_t take_number(std::string_view& text, std::size_t least, std::size_t most) {
  const std::string_view digits = take_digits(text);
  return digits.size() >= least && digits.size() <= most ? value_of(digits) : -1;
}

/// Its midnight, in seconds since 1970.
std::optional<std::int64_t> take_date(std::string_view& text, bool is_before_christ) {
  const std::int64_t year = take_number(text, 4, 7);
  const std::int64_t month = take(text, '-') ? take_number(text, 2, 2) : -1;
  const std::int64_t day = take(text, '-') ? take_number(text, 2, 2) : -1;
  time::Fields fields;
  const bool is_valid = year > 0 && fields.set(Field::year, is_before_christ ? 1 - year : year) &&
                        fields.set(Field::month, month) && fields.set(Field::day, day) &&
                        (day <= 28 || fields.has_real_day());
  const std::optional<time::Instant> midnight = is_valid ? fields.resolve_as_utc() : std::nullopt;
  return midnight ? std::optional(midnight->seconds) : std::nullopt;
}

/// A value of the kind `time`.
std::optional<Value> take_time(std::string_view& text) {
  const std::int64_t hour = take_number(text, 2, 2);
  const std::int64_t minute = take(text, ':') ? take_number(text, 2, 2) : -1;
  const std::int64_t second = take(text, ':') ? take_number(text, 2, 2) : 0;
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 59) return std::nullopt;
  const std::string_view fraction = take(text, '.') ? take_digits(text).substr(0, nano_digits) : "";
  std::int64_t nanos = value_of(fraction);
  for (std::size_t digits = fraction.size(); digits < nano_digits; ++digits) nanos *= 10;
  return Value::temporal(Kind::time, {(hour * 60 + minute) * 60 + second, static_cast<std::int32_t>(nanos)})
      .with_second_digits(fraction.size() > 6 ? 9 : (fraction.size() > 3 ? 6 : 3));
}

std::optional<Value> parse_temporal(std::string_view text, Kind kind) {
  constexpr std::string_view era = " BC";
  const bool is_before_christ = text.ends_with(era);
  if (is_before_christ) text.remove_suffix(era.size());

  const std::optional<std::int64_t> midnight = kind == Kind::time ? 0 : take_date(text, is_before_christ);
  if (!midnight) return std::nullopt;
  if (kind == Kind::date && text.empty()) return Value::temporal(kind, {*midnight});
  const bool has_time = kind == Kind::time || take(text, ' ') || take(text, 'T');
  const std::optional<Value> clock = has_time ? take_time(text) : Value::temporal(Kind::time, {});
  if (!clock) return std::nullopt;

  time::Instant instant{*midnight + clock->instant().seconds, clock->instant().nanos};
  if (!text.empty()) {
    take(text, ' ');
    const std::optional<std::int32_t> offset = take(text, 'Z') ? 0 : time::take_offset(text);
    if (!offset || !text.empty()) return std::nullopt;
    instant.seconds -= *offset;
  } else if (kind == Kind::time) {
    return clock;
  } else {
    instant.seconds = time::TimeZone::local().to_utc(instant.seconds);
  }
  // A date that comes with a time, as Oracle's does, keeps it.
  const Value timestamp = Value::temporal(Kind::timestamp, instant);
  return (kind == Kind::time ? records::as_temporal(kind, timestamp) : timestamp)
      .with_second_digits(clock->second_digits());
}

/// Keeps all digits, but for the leading zeros that JSON does not allow.
std::optional<Value> parse_number(std::string_view text, records::Arena& arena) {
  if (records::PlainNumber::parse(text)) return Value::number(text);
  text = trim(text);
  const bool is_negative = !take(text, '+') && take(text, '-');
  std::string_view whole = take_digits(text);
  const std::string_view fraction = take(text, '.') ? take_digits(text) : "";
  if (whole.empty() && fraction.empty()) return std::nullopt;
  const std::string_view exponent = text;
  if (take(text, 'e') || take(text, 'E')) {
    if (!take(text, '+')) take(text, '-');
    if (take_digits(text).empty()) return std::nullopt;
  }
  if (!text.empty()) return std::nullopt;
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
  return Value::number(arena.keep(fmt::format("{}{}{}{}{}", is_negative ? "-" : "", whole.empty() ? "0" : whole,
                                              fraction.empty() ? "" : ".", fraction, exponent)));
}

std::optional<Value> parse_truth(std::string_view text) {
  if (text == "t" || text == "1") return Value::boolean(true);
  if (text == "f" || text == "0" || equals_ignoring_case(text, "false")) return Value::boolean(false);
  return equals_ignoring_case(text, "true") ? std::optional(Value::boolean(true)) : std::nullopt;
}

}  // namespace

std::string_view to_sql_text(const Value& value, SqlType type, std::string& buffer) {
  if (value.is_temporal()) {
    print_temporal(records::as_temporal(temporal_kind(type).value_or(value.kind()), value), has_zone(type), buffer);
  } else if (value.is_container()) {
    buffer = json::serialize(records::to_json(value, json_formats()));
  } else {
    return value.text();
  }
  return buffer;
}

Value from_sql_text(std::string_view text, SqlType type, records::Arena& arena) {
  if (is_number(type)) {
    if (const std::optional<Value> number = parse_number(text, arena)) return *number;
  } else if (is_boolean(type)) {
    if (const std::optional<Value> truth = parse_truth(text)) return *truth;
  } else if (is_binary(type)) {
    return Value::bytes(text);
  } else if (const std::optional<Kind> kind = temporal_kind(type)) {
    if (const std::optional<Value> temporal = parse_temporal(text, *kind)) return *temporal;
  }
  return Value::string(is_valid_utf8(text) ? text : arena.keep(decode_text(text, "UTF-8")));
}

}  // namespace sluice::sql_module
