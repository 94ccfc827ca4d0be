#pragma once

// Converts between a timestamp and its calendar fields, for date patterns. The calendar is Gregorian for all years.
// Weeks are American: they begin on Sunday, and the first is the one with 1 January.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <sluice/flows/time/time_zone.hpp>

namespace sluice::time {

enum class Field : std::uint8_t {
  era,
  year,
  year_of_era,
  week_year,
  quarter,
  month,
  week,
  week_of_month,
  aligned_week,  ///< days 1 to 7 of a month are the first
  day,
  day_of_year,
  weekday,  ///< from 1 for Sunday
  julian_day,
  // The time of day from here on.
  half_day,
  day_period,
  hour,
  hour_from_1,
  half_day_hour,
  half_day_hour_from_1,
  minute,
  second,
  nano,
  milli_of_day,
  nano_of_day,
};

/// A date and time of day, without a zone.
class LocalTime {
 public:
  /// From the start of 1970.
  LocalTime(std::int64_t seconds, std::int32_t nanos);

  std::int64_t get(Field field) const;
  std::int64_t seconds() const;

 private:
  std::int64_t days_;
  std::int64_t second_of_day_;
  std::int32_t nanos_;
  std::int64_t year_;
  unsigned month_;
  unsigned day_;
};

/// The fields that a text gave.
class Fields {
 public:
  /// False if it is out of range, or has another value already.
  bool set(Field field, std::int64_t value);

  /// Nothing if they contradict each other.
  std::optional<LocalTime> resolve() const;

  /// The same as the instant at which clocks in UTC show it. Quicker for the usual fields.
  std::optional<Instant> resolve_as_utc() const;

  /// False if resolve() has to move the day back to the last of its month. With no year, there is a 29 February.
  bool has_real_day() const;
  bool has_hour() const { return has(Field::hour) || has(Field::half_day_hour); }

 private:
  static constexpr std::size_t count = static_cast<std::size_t>(Field::nano_of_day) + 1;

  bool has(Field field) const { return (present_ >> static_cast<unsigned>(field) & 1U) != 0; }
  std::int64_t get(Field field, std::int64_t otherwise = 0) const {
    return has(field) ? values_[static_cast<std::size_t>(field)] : otherwise;
  }
  std::int64_t days() const;
  std::int64_t nano_of_day() const;

  std::uint32_t present_ = 0;
  std::array<std::int64_t, count> values_{};
};

enum class NameLength : std::uint8_t { brief, full, narrow };

/// The names of a field's values, from first_value() on.
std::span<const std::string_view> value_names(Field field, NameLength length);
std::int64_t first_value(Field field);

}  // namespace sluice::time
