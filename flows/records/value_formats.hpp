#pragma once

// Converts between text and the dates, times, timestamps and numbers of records.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/records/number_format.hpp>
#include <sluice/flows/records/value.hpp>
#include <sluice/flows/time/date_pattern.hpp>

namespace sluice::records {

inline constexpr std::int64_t day_seconds = 86'400;

/// The patterns of a reader or writer. Without a pattern, a temporal value is printed as milliseconds since 1970, and
/// parsed as that or as ISO 8601. Timestamps are in the host's zone unless their text names another. Several threads
/// may use one at once.
struct ValueFormats {
  std::optional<time::DatePattern> date;
  std::optional<time::DatePattern> time;
  std::optional<time::DatePattern> timestamp;
  NumberFormat numbers;

  /// `kind` is `date`, `time` or `timestamp`.
  const std::optional<time::DatePattern>& pattern(Kind kind) const {
    return kind == Kind::date ? date : (kind == Kind::time ? time : timestamp);
  }

  std::optional<Value> parse(Kind kind, std::string_view text) const;

  /// Appends a temporal value's text.
  void format(const Value& temporal, std::string& out) const;
};

/// Milliseconds since 1970. A date or a time is taken in the host's zone.
std::int64_t to_millis(const Value& temporal);

/// The inverse of to_millis(). Returns nothing if the year is out of range.
std::optional<Value> from_millis(Kind kind, std::int64_t millis);

/// The units in a second of a time or timestamp whose Type::scale is `digits`.
inline std::int64_t ticks_per_second(std::uint32_t digits) {
  return digits == 9 ? 1'000'000'000 : (digits == 6 ? 1'000'000 : 1000);
}

/// The number of such units since 1970, or nothing if it overflows.
std::optional<std::int64_t> to_ticks(time::Instant instant, std::uint32_t digits);

/// Converts any temporal value to a date, time or timestamp, in the host's zone.
Value as_temporal(Kind kind, const Value& temporal);

/// Any value as plain text: null is empty, a temporal value goes by the formats, bytes are taken as UTF-8, and a
/// container is JSON. The view stays valid as long as the value and `buffer`.
std::string_view to_text(const Value& value, const ValueFormats& formats, std::string& buffer);

}  // namespace sluice::records
