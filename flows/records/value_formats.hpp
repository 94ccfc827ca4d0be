#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/records/number_format.hpp>
#include <sluice/flows/records/value.hpp>
#include <sluice/flows/time/date_pattern.hpp>

namespace sluice::records {

inline constexpr std::int64_t day_seconds = 86'400;

/// How dates, times and timestamps are spelled. With no pattern, one is milliseconds since 1970, and ISO 8601 is read
/// too. Timestamps are in the host's zone unless their text names another.
struct ValueFormats {
  std::optional<time::DatePattern> date;
  std::optional<time::DatePattern> time;
  std::optional<time::DatePattern> timestamp;
  /// Goes wherever the patterns do, as the same code reads both from text.
  NumberFormat numbers;

  /// `kind` is that of a moment.
  const std::optional<time::DatePattern>& pattern(Kind kind) const {
    return kind == Kind::date ? date : (kind == Kind::time ? time : timestamp);
  }

  std::optional<Value> parse(Kind kind, std::string_view text) const;

  /// Appends a moment.
  void format(const Value& moment, std::string& out) const;
};

/// Milliseconds since 1970. A date or a time is taken in the host's zone.
std::int64_t to_millis(const Value& moment);

/// The other way. Nothing if it lies beyond the years that have a date.
std::optional<Value> from_millis(Kind kind, std::int64_t millis);

/// The units in a second of a time or timestamp whose Type::scale is `digits`.
inline std::int64_t ticks_per_second(std::uint32_t digits) {
  return digits == 9 ? 1'000'000'000 : (digits == 6 ? 1'000'000 : 1000);
}

/// Such units since 1970. Nothing if they are too many.
std::optional<std::int64_t> to_ticks(time::Instant instant, std::uint32_t digits);

/// The date, time or timestamp that clocks on the host show at a moment of any kind.
Value as_temporal(Kind kind, const Value& moment);

/// Any value as plain text: null is empty, a moment goes by the formats, bytes are taken as UTF-8, and a container is
/// JSON. The view lasts as long as the value and `buffer`.
std::string_view to_text(const Value& value, const ValueFormats& formats, std::string& buffer);

}  // namespace sluice::records
