#pragma once

// Timestamps and time zones, with Java's names and its rules for daylight saving time.

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::time {

/// A timestamp, counted from the start of 1970 in UTC. Unlike a TimePoint, it reaches the year 9999 and far beyond.
struct Instant {
  std::int64_t seconds = 0;
  std::int32_t nanos = 0;  ///< never negative

  static constexpr Instant of_millis(std::int64_t millis) {
    const std::int64_t rest = millis % 1000;
    return {millis / 1000 - (rest < 0 ? 1 : 0), static_cast<std::int32_t>((rest + 1000) % 1000 * 1'000'000)};
  }

  /// Rounded down. Whatever DatePattern::parse() and of_millis() give fits.
  constexpr std::int64_t millis() const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(seconds) * 1000 +
                                     static_cast<unsigned>(nanos / 1'000'000));
  }

  auto operator<=>(const Instant&) const = default;
};

/// A region's rules from the time zone database, or a fixed offset. Cheap to copy, and safe to use from several
/// threads.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;

  /// By a name that Java takes: `Europe/Paris`, `UTC`, `Z`, `+01:00`, `GMT-5`. Throws Error if there is none.
  explicit TimeZone(std::string_view name);
  static std::optional<TimeZone> find(std::string_view name);

  static TimeZone fixed(std::int32_t offset_seconds);

  /// The host's, as it was when this was first called.
  static const TimeZone& local();

  /// Seconds ahead of UTC at an instant.
  std::int32_t offset_at(Instant moment) const;

  /// The instant when clocks there show this many seconds from the start of 1970. As in Java, a time that comes twice
  /// means the first, and one that is skipped moves later by the length of the gap.
  std::int64_t to_utc(std::int64_t local_seconds) const;

  enum class NameStyle {
    id,             ///< Europe/Paris
    brief,          ///< CEST
    full,           ///< Central European Summer Time
    brief_generic,  ///< CET
    full_generic,   ///< Central European Time
  };
  std::string name(NameStyle style, Instant moment) const;

 private:
  struct Rules;

  std::shared_ptr<const Rules> rules_;  ///< null for a fixed offset
  std::int32_t offset_ = 0;
  std::string_view prefix_ = "UTC";  ///< of a fixed offset's name
};

}  // namespace sluice::time
