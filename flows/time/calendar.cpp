#include <algorithm>
#include <bit>
#include <chrono>

#include <sluice/flows/time/calendar.hpp>

namespace sluice::time {
namespace {

using enum Field;

constexpr std::int64_t seconds_per_day = 86'400;
constexpr std::int64_t nanos_per_second = 1'000'000'000;
constexpr std::int64_t nanos_per_day = seconds_per_day * nanos_per_second;
constexpr std::int64_t julian_day_of_1970 = 40'587;
/// So that milliseconds fit in 64 bits.
constexpr std::int64_t max_year = 200'000'000;
// std::chrono's years end at 32767, but the calendar repeats.
constexpr std::int64_t cycle_years = 400;
constexpr std::int64_t cycle_days = 146'097;

std::int64_t floor_mod(std::int64_t a, std::int64_t b) { return (a % b + b) % b; }

/// `month_number` may be 13.
std::int64_t first_day(std::int64_t year_number, std::int64_t month_number = 1) {
  namespace chrono = std::chrono;
  const auto first =
      chrono::year(static_cast<int>(year_number % cycle_years)) / 1 / 1 + chrono::months(month_number - 1);
  return chrono::sys_days(first).time_since_epoch().count() + year_number / cycle_years * cycle_days;
}

std::int64_t sunday_of(std::int64_t days) { return days - floor_mod(days + 4, 7); }

struct Range {
  std::int64_t least;
  std::int64_t most;
};

/// In the order of Field.
constexpr auto ranges = std::to_array<Range>({{0, 1},
                                              {-max_year, max_year},
                                              {1, max_year},
                                              {-max_year, max_year},
                                              {1, 4},
                                              {1, 12},
                                              {1, 53},
                                              {0, 6},
                                              {1, 5},
                                              {1, 31},
                                              {1, 366},
                                              {1, 7},
                                              {-365 * max_year, 365 * max_year},
                                              {0, 1},
                                              {0, 5},
                                              {0, 24},
                                              {0, 24},
                                              {0, 11},
                                              {0, 12},
                                              {0, 59},
                                              {0, 59},
                                              {0, nanos_per_second - 1},
                                              {0, seconds_per_day * 1000 - 1},
                                              {0, nanos_per_day - 1}});

template <std::size_t size>
using NameTable = std::array<std::array<std::string_view, size>, 3>;

constexpr NameTable<2> eras{{{"BC", "AD"}, {"Before Christ", "Anno Domini"}, {"B", "A"}}};
constexpr NameTable<4> quarters{
    {{"Q1", "Q2", "Q3", "Q4"}, {"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}, {"1", "2", "3", "4"}}};
constexpr NameTable<12> months{{{"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"},
                                {"January", "February", "March", "April", "May", "June", "July", "August", "September",
                                 "October", "November", "December"},
                                {"J", "F", "M", "A", "M", "J", "J", "A", "S", "O", "N", "D"}}};
constexpr NameTable<7> weekdays{{{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"},
                                 {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"},
                                 {"S", "M", "T", "W", "T", "F", "S"}}};
constexpr std::array<std::string_view, 2> half_days{"AM", "PM"};
constexpr std::array<std::string_view, 6> day_periods{"midnight",         "in the morning", "noon",
                                                      "in the afternoon", "in the evening", "at night"};

std::int64_t period_of(std::int64_t minute_of_day) {
  constexpr std::int64_t noon = 720;
  constexpr std::array<std::int64_t, 5> starts{1, noon, noon + 1, noon + 360, noon + 540};
  return std::ranges::upper_bound(starts, minute_of_day) - starts.begin();
}

}  // namespace

LocalTime::LocalTime(std::int64_t seconds, std::int32_t nanos)
    : second_of_day_(floor_mod(seconds, seconds_per_day)), nanos_(nanos) {
  days_ = (seconds - second_of_day_) / seconds_per_day;
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days_ % cycle_days))};
  year_ = static_cast<int>(date.year()) + days_ / cycle_days * cycle_years;
  month_ = static_cast<unsigned>(date.month());
  day_ = static_cast<unsigned>(date.day());
}

std::int64_t LocalTime::seconds() const { return days_ * seconds_per_day + second_of_day_; }

std::int64_t LocalTime::get(Field field) const {
  const std::int64_t hours = second_of_day_ / 3600;
  switch (field) {
    case era:
      return year_ > 0 ? 1 : 0;
    case year:
      return year_;
    case year_of_era:
      return year_ > 0 ? year_ : 1 - year_;
    case week_year:
      return days_ >= sunday_of(first_day(year_ + 1)) ? year_ + 1 : year_;
    case quarter:
      return (month_ + 2) / 3;
    case month:
      return month_;
    case week:
      return (days_ - sunday_of(first_day(get(week_year)))) / 7 + 1;
    case week_of_month:
      return (days_ - sunday_of(days_ - day_ + 1)) / 7 + 1;
    case aligned_week:
      return (day_ + 6) / 7;
    case day:
      return day_;
    case day_of_year:
      return days_ - first_day(year_) + 1;
    case weekday:
      return days_ - sunday_of(days_) + 1;
    case julian_day:
      return days_ + julian_day_of_1970;
    case half_day:
      return hours / 12;
    case day_period:
      return period_of(second_of_day_ / 60);
    case hour:
      return hours;
    case hour_from_1:
      return hours == 0 ? 24 : hours;
    case half_day_hour:
      return hours % 12;
    case half_day_hour_from_1:
      return (hours + 11) % 12 + 1;
    case minute:
      return second_of_day_ / 60 % 60;
    case second:
      return second_of_day_ % 60;
    case nano:
      return nanos_;
    case milli_of_day:
      return second_of_day_ * 1000 + nanos_ / 1'000'000;
    case nano_of_day:
      break;
  }
  return second_of_day_ * nanos_per_second + nanos_;
}

bool Fields::set(Field field, std::int64_t value) {
  const auto index = static_cast<std::size_t>(field);
  if (value < ranges.at(index).least || value > ranges.at(index).most) return false;
  if (field == hour_from_1) return set(hour, value % 24);
  if (field == half_day_hour_from_1) return set(half_day_hour, value % 12);
  if (get(field, value) != value) return false;
  present_ |= 1U << index;
  values_.at(index) = value;
  return true;
}

std::int64_t Fields::days() const {
  if (has(julian_day)) return get(julian_day) - julian_day_of_1970;
  const std::int64_t of_era = get(year_of_era, get(week_year, 1970));
  const std::int64_t number = get(year, get(era, 1) == 1 ? of_era : 1 - of_era);
  if (has(day_of_year)) return first_day(number) + get(day_of_year) - 1;
  const std::int64_t into_week = get(weekday, 1) - 1;
  if (has(week) && !has(day)) return sunday_of(first_day(get(week_year, number))) + 7 * (get(week) - 1) + into_week;
  const std::int64_t month_number = get(month, 3 * get(quarter, 1) - 2);
  const std::int64_t first = first_day(number, month_number);
  if (has(week_of_month) && !has(day)) return sunday_of(first) + 7 * (get(week_of_month) - 1) + into_week;
  if (has(weekday) && !has(day))
    return first + 7 * (get(aligned_week, 1) - 1) + floor_mod(sunday_of(first) + into_week - first, 7);
  return get(day) > 28 ? std::min(first + get(day), first_day(number, month_number + 1)) - 1 : first + get(day, 1) - 1;
}

std::int64_t Fields::nano_of_day() const {
  if (has(Field::nano_of_day) || has(milli_of_day)) return get(Field::nano_of_day, get(milli_of_day) * 1'000'000);
  const bool is_late = get(day_period) >= 2;
  const std::int64_t hours = get(hour, get(half_day_hour) + 12 * get(half_day, is_late ? 1 : 0));
  return (hours * 3600 + get(minute) * 60 + get(second)) * nanos_per_second + get(nano);
}

std::optional<LocalTime> Fields::resolve() const {
  const std::int64_t midnight = days() * seconds_per_day;
  const std::int64_t nanos = nano_of_day();
  if (nanos > nanos_per_day) return std::nullopt;
  const LocalTime time(midnight + nanos / nanos_per_second, static_cast<std::int32_t>(nanos % nanos_per_second));
  const LocalTime date = nanos == nanos_per_day ? LocalTime(midnight, 0) : time;  // 24:00 ends the day that is named
  const bool has_year = has(year) || has(year_of_era) || has(week_year);
  for (std::uint32_t left = present_; left != 0; left &= left - 1) {
    const auto field = static_cast<Field>(std::countr_zero(left));
    const bool may_differ = field == day || field == hour || field == day_period || (field == weekday && !has_year) ||
                            (field == week_year && !has(week));
    if (!may_differ && (field < half_day ? date : time).get(field) != get(field)) return std::nullopt;
  }
  return time;
}

std::optional<Instant> Fields::resolve_as_utc() const {
  constexpr auto bits = [](auto... fields) { return ((1U << static_cast<unsigned>(fields)) | ...); };
  // With one of the two kinds of year, these cannot contradict each other.
  constexpr std::uint32_t independent = bits(month, day, hour, minute, second, nano);
  if ((present_ & ~(independent | (has(year) ? bits(year) : bits(year_of_era)))) == 0 && get(hour) < 24) {
    return Instant{days() * seconds_per_day + get(hour) * 3600 + get(minute) * 60 + get(second),
                   static_cast<std::int32_t>(get(nano))};
  }
  const std::optional<LocalTime> time = resolve();
  if (!time) return std::nullopt;
  return Instant{time->seconds(), static_cast<std::int32_t>(time->get(nano))};
}

bool Fields::has_real_day() const {
  const bool has_year = has(year) || has(year_of_era) || has(week_year);
  if (!has(day) || (!has_year && get(day) <= 29)) return true;
  return LocalTime(days() * seconds_per_day, 0).get(day) == get(day);
}

std::span<const std::string_view> value_names(Field field, NameLength length) {
  const auto index = static_cast<std::size_t>(length);
  if (field == era) return eras.at(index);
  if (field == quarter) return quarters.at(index);
  if (field == month) return months.at(index);
  if (field == weekday) return weekdays.at(index);
  if (field == half_day) return half_days;
  return day_periods;
}

std::int64_t first_value(Field field) { return ranges.at(static_cast<std::size_t>(field)).least; }

}  // namespace sluice::time
