#pragma once

// Calendar arithmetic, for the Expression Language's plusDuration() and minusDuration().

#include <cstdint>
#include <optional>
#include <string_view>

#include <sluice/flows/time/time_zone.hpp>

namespace sluice::time {

/// A length of time such as `3 months`.
class TimeAmount {
 public:
  /// A whole number, white space and a unit. Throws Error.
  explicit TimeAmount(std::string_view text);

  /// The instant this much later, or earlier if `sign` is -1. Days and longer units keep the time of day in `zone`, and
  /// a day that the new month lacks becomes its last. Nothing if the result is out of range.
  std::optional<Instant> shift(Instant moment, int sign, const TimeZone& zone) const;

  enum class Base : std::uint8_t { nanosecond, second, day, month };

 private:
  Base base_ = Base::second;
  std::int64_t count_ = 0;
};

}  // namespace sluice::time
