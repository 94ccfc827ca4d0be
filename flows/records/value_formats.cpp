#include <array>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/records/json_values.hpp>
#include <sluice/flows/records/value_formats.hpp>

namespace sluice::records {
namespace {

constexpr std::int64_t max_millis = 1'000'000LL * 365 * day_seconds * 1000;

/// Only timestamps depend on the time zone.
const time::TimeZone& zone_of(Kind kind) {
  static const time::TimeZone utc;
  return kind == Kind::timestamp ? time::TimeZone::local() : utc;
}

/// The part of a local date and time that a value of this kind keeps.
Value part_of(Kind kind, time::Instant clock) {
  const std::int64_t of_day = (clock.seconds % day_seconds + day_seconds) % day_seconds;
  if (kind == Kind::date) return Value::temporal(kind, {clock.seconds - of_day});
  return Value::temporal(kind, kind == Kind::time ? time::Instant{of_day, clock.nanos} : clock);
}

time::Instant instant_of(const Value& temporal) {
  time::Instant instant = temporal.instant();
  if (temporal.kind() != Kind::timestamp) instant.seconds = time::TimeZone::local().to_utc(instant.seconds);
  return instant;
}

/// A pattern parses February 30 as the last day of February. This detects that, by printing the result again.
bool is_moved_day(const time::DatePattern& pattern, std::string_view text, time::Instant instant,
                  const time::TimeZone& zone) {
  static const time::DatePattern day("d");
  const std::string next_day = day.format({instant.seconds + day_seconds}, zone);
  if (next_day != "1") return false;
  const std::string printed = pattern.format(instant, zone);
  const std::string own_day = day.format(instant, zone);
  for (std::size_t at = printed.find(own_day); at != std::string::npos; at = printed.find(own_day, at + 1)) {
    if (at + 2 <= text.size() && text.substr(0, at) == printed.substr(0, at) && text.substr(at, 2) > own_day) {
      return text.substr(at + 2) == printed.substr(at + 2);
    }
  }
  return false;
}

std::optional<Value> parse_by(const time::DatePattern& pattern, Kind kind, std::string_view text) {
  const std::optional<time::Instant> instant = pattern.parse(text, zone_of(kind));
  if (!instant || (kind != Kind::time && is_moved_day(pattern, text, *instant, zone_of(kind)))) return std::nullopt;
  return part_of(kind, *instant);
}

std::optional<Value> parse_iso(Kind kind, std::string_view text) {
  static const time::DatePattern date("yyyy-MM-dd");
  static const std::string clock = "HH:mm[:ss[.[SSSSSSSSS][SSSSSSSS][SSSSSSS][SSSSSS][SSSSS][SSSS][SSS][SS][S]]]";
  static const time::DatePattern time(clock);
  static const time::DatePattern with_t("yyyy-MM-dd'T'" + clock + "[XXX]");
  static const time::DatePattern with_space("yyyy-MM-dd " + clock + "[XXX]");
  if (kind != Kind::timestamp) return parse_by(kind == Kind::date ? date : time, kind, text);
  return parse_by(text.find('T') != std::string_view::npos ? with_t : with_space, kind, text);
}

}  // namespace

std::optional<Value> ValueFormats::parse(Kind kind, std::string_view text) const {
  if (const std::optional<time::DatePattern>& stated = pattern(kind)) return parse_by(*stated, kind, text);
  const std::optional<std::int64_t> millis = parse_integer(text);
  return millis ? from_millis(kind, *millis) : parse_iso(kind, text);
}

void ValueFormats::format(const Value& temporal, std::string& out) const {
  if (const std::optional<time::DatePattern>& stated = pattern(temporal.kind())) {
    stated->format(temporal.instant(), zone_of(temporal.kind()), out);
  } else {
    const std::optional<std::int64_t> ticks = to_ticks(instant_of(temporal), temporal.second_digits());
    if (!ticks) throw Error("a timestamp is too far from 1970 to be counted in its unit: set Timestamp Format");
    out += std::to_string(*ticks);
  }
}

std::optional<std::int64_t> to_ticks(time::Instant instant, std::uint32_t digits) {
  const std::int64_t unit = ticks_per_second(digits);
  const __int128_t ticks = __int128_t{instant.seconds} * unit + instant.nanos / (1'000'000'000 / unit);
  if (ticks != static_cast<std::int64_t>(ticks)) return std::nullopt;
  return static_cast<std::int64_t>(ticks);
}

std::int64_t to_millis(const Value& temporal) { return instant_of(temporal).millis(); }

std::optional<Value> from_millis(Kind kind, std::int64_t millis) {
  if (millis > max_millis || millis < -max_millis) return std::nullopt;
  return as_temporal(kind, Value::temporal(Kind::timestamp, time::Instant::of_millis(millis)));
}

Value as_temporal(Kind kind, const Value& temporal) {
  if (kind == temporal.kind()) return temporal;
  time::Instant instant = instant_of(temporal);
  if (kind != Kind::timestamp) instant.seconds += time::TimeZone::local().offset_at(instant);
  return part_of(kind, instant);
}

std::string_view to_text(const Value& value, const ValueFormats& formats, std::string& buffer) {
  buffer.clear();
  if (value.is_temporal()) {
    formats.format(value, buffer);
  } else if (value.is_container()) {
    json::JsonWriter writer;
    write_json(value, formats, writer);
    buffer = writer.text();
  } else if (value.kind() == Kind::bytes && !is_valid_utf8(value.text())) {
    buffer = decode_text(value.text(), "UTF-8");
  } else {
    return value.text();
  }
  return buffer;
}

}  // namespace sluice::records
