// Arithmetic on dates, times and timestamps. As in NiFi, it is done on what clocks in the host's zone show, so a day
// always has 24 hours.

#include <array>
#include <chrono>

#include <sluice/flows/modules/query/sql/operations.hpp>
#include <sluice/flows/sdk/calendar.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

using In = const Operands&;
using records::day_seconds;

constexpr std::int64_t last_year = 9999;
constexpr std::int64_t nanos_per_second = 1'000'000'000;
constexpr std::int64_t week_seconds = 7 * day_seconds;

std::int64_t floor_mod(std::int64_t number, std::int64_t divisor) { return (number % divisor + divisor) % divisor; }

std::int64_t get(time::Instant clock, time::Field field) {
  return time::LocalTime(clock.seconds, clock.nanos).get(field);
}

/// From January of the year 0.
std::int64_t month_of(time::Instant clock) {
  return get(clock, time::Field::year) * 12 + get(clock, time::Field::month) - 1;
}

void require_in_range(bool is_in_range) {
  if (!is_in_range) throw Error("a date is not within the years 0 to {}", last_year);
}

/// The seconds at the start of a month_of().
std::int64_t start_of_month(std::int64_t month) {
  require_in_range(month >= 0 && month <= (last_year + 1) * 12);
  const std::chrono::sys_days day =
      std::chrono::year(static_cast<int>(month / 12)) / std::chrono::month(static_cast<unsigned>(month % 12 + 1)) / 1;
  return day.time_since_epoch().count() * day_seconds;
}

/// The inverse of clock_of(), for a value of the same kind as `model`.
records::Value showing(const records::Value& model, time::Instant clock) {
  if (model.kind() == records::Kind::time) clock.seconds = floor_mod(clock.seconds, day_seconds);
  require_in_range(clock.seconds >= start_of_month(0) && clock.seconds < start_of_month((last_year + 1) * 12));
  if (model.kind() == records::Kind::date) clock = {clock.seconds - floor_mod(clock.seconds, day_seconds)};
  if (model.kind() == records::Kind::timestamp) clock.seconds = time::TimeZone::local().to_utc(clock.seconds);
  return records::Value::temporal(model.kind(), clock).with_second_digits(model.second_digits());
}

records::Value temporal(In in, std::size_t index) {
  return in[index].is_temporal() ? in[index] : as_temporal_of(records::Kind::timestamp, in[index], in.formats);
}

/// The second operand without its fraction.
std::int64_t amount(In in) {
  const records::Value whole = in.number(1).rounded(0, Number::Rounding::towards_zero).value(in.arena);
  const std::optional<std::int64_t> number = parse_integer(whole.text());
  require_in_range(number && *number > INT64_MIN / 2 && *number < INT64_MAX / 2);
  return number.value_or(0);
}

/// A date moves by the whole days.
records::Value add_millis(In in) {
  const records::Value start = temporal(in, 0);
  std::int64_t millis = amount(in);
  if (start.kind() == records::Kind::date) millis -= millis % (day_seconds * 1000);
  const time::Instant clock = clock_of(start);
  const time::Instant shift = time::Instant::of_millis(millis);
  const std::int64_t nanos = std::int64_t{clock.nanos} + shift.nanos;
  return showing(start, {clock.seconds + shift.seconds + nanos / nanos_per_second,
                         static_cast<std::int32_t>(nanos % nanos_per_second)});
}

/// A day that the month lacks becomes its last.
records::Value add_months(In in) {
  const records::Value start = temporal(in, 0);
  const time::Instant clock = clock_of(start);
  const std::int64_t month = month_of(clock) + amount(in);
  const std::int64_t day = std::min(start_of_month(month) + (get(clock, time::Field::day) - 1) * day_seconds,
                                    start_of_month(month + 1) - day_seconds);
  return showing(start, {day + floor_mod(clock.seconds, day_seconds), clock.nanos});
}

records::Value millis_between(In in) {
  const time::Instant from = clock_of(temporal(in, 0));
  const time::Instant to = clock_of(temporal(in, 1));
  const Number nanos = Number(to.seconds - from.seconds) * Number(nanos_per_second) + Number(to.nanos - from.nanos);
  return nanos.quotient(Number(nanos_per_second / 1000)).value(in.arena);
}

/// Only whole months count: there is none from 31 January to 29 February.
records::Value months_between(In in) {
  const time::Instant from = clock_of(temporal(in, 0));
  const time::Instant to = clock_of(temporal(in, 1));
  const auto within_month = [](time::Instant clock) {
    return time::Instant{clock.seconds - start_of_month(month_of(clock)), clock.nanos};
  };
  std::int64_t months = month_of(to) - month_of(from);
  if (months > 0 && within_month(to) < within_month(from)) --months;
  if (months < 0 && within_month(to) > within_month(from)) ++months;
  return in.arena.integer(months);
}

/// The second operand is the unit in milliseconds. A week begins on Sunday.
template <bool rounds_up>
records::Value round_to_millis(In in) {
  const records::Value value = temporal(in, 0);
  const time::Instant clock = clock_of(value);
  const std::int64_t unit = in.whole(1);
  const std::int64_t first_sunday = 3 * day_seconds * 1000;
  const std::int64_t floor = clock.millis() - floor_mod(clock.millis() - first_sunday, unit);
  return showing(value,
                 time::Instant::of_millis(floor + (rounds_up && time::Instant::of_millis(floor) < clock ? unit : 0)));
}

template <bool rounds_up>
records::Value round_to_months(In in) {
  const records::Value value = temporal(in, 0);
  const time::Instant clock = clock_of(value);
  const std::int64_t unit = in.whole(1);
  const std::int64_t floor = month_of(clock) - floor_mod(month_of(clock), unit);
  return showing(value,
                 {start_of_month(floor + (rounds_up && time::Instant{start_of_month(floor)} < clock ? unit : 0))});
}

records::Value last_day(In in) {
  const std::int64_t next_month = start_of_month(month_of(clock_of(temporal(in, 0))) + 1);
  return records::Value::temporal(records::Kind::date, {next_month - day_seconds});
}

template <time::Field field>
records::Value extract(In in) {
  return in.arena.integer(get(clock_of(temporal(in, 0)), field));
}

/// By ISO 8601, a week belongs to the year of its Thursday. 1970 began on a Thursday.
records::Value iso_week(In in) {
  const std::int64_t seconds = clock_of(temporal(in, 0)).seconds + 3 * day_seconds;
  return in.arena.integer((get({seconds - floor_mod(seconds, week_seconds)}, time::Field::day_of_year) + 6) / 7);
}

constexpr auto all = std::to_array<Operation>({
    {"date", [](In in) { return as_temporal_of(records::Kind::date, in[0], in.formats); }},
    {"time", [](In in) { return as_temporal_of(records::Kind::time, in[0], in.formats); }},
    {"timestamp", [](In in) { return as_temporal_of(records::Kind::timestamp, in[0], in.formats); }},
    {"add_millis", add_millis},
    {"add_months", add_months},
    {"millis_between", millis_between},
    {"months_between", months_between},
    {"floor_millis", round_to_millis<false>},
    {"ceil_millis", round_to_millis<true>},
    {"floor_months", round_to_months<false>},
    {"ceil_months", round_to_months<true>},
    {"last_day", last_day},
    {"year", extract<time::Field::year>},
    {"quarter", extract<time::Field::quarter>},
    {"month", extract<time::Field::month>},
    {"week", iso_week},
    {"day", extract<time::Field::day>},
    {"day_of_year", extract<time::Field::day_of_year>},
    {"weekday", extract<time::Field::weekday>},
    {"hour", extract<time::Field::hour>},
    {"minute", extract<time::Field::minute>},
    {"second", extract<time::Field::second>},
    {"epoch", [](In in) { return in.arena.integer(clock_of(temporal(in, 0)).seconds); }},
});

}  // namespace

std::span<const Operation> temporal_operations() { return all; }

time::Instant clock_of(const records::Value& temporal) {
  time::Instant clock = temporal.instant();
  if (temporal.kind() == records::Kind::timestamp) clock.seconds += time::TimeZone::local().offset_at(clock);
  return clock;
}

records::Value as_temporal_of(records::Kind kind, const records::Value& value, const records::ValueFormats& formats) {
  if (value.is_temporal()) return records::as_temporal(kind, value);
  const std::string_view text = trim(value.text());
  for (const records::Kind written :
       {kind, records::Kind::timestamp, kind == records::Kind::time ? kind : records::Kind::date}) {
    std::optional<records::Value> parsed;
    if (formats.pattern(written)) parsed = formats.parse(written, text);
    if (!parsed && (value.kind() == records::Kind::number || !parse_integer(text))) {
      parsed = records::ValueFormats().parse(written, text);
    }
    if (parsed) return records::as_temporal(kind, *parsed);
  }
  refuse(value, kind == records::Kind::time ? "a time" : "a date or a timestamp");
}

}  // namespace sluice::query_module::sql
