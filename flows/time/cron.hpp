#pragma once

// Cron schedules, for a processor's `cron`.

#include <memory>
#include <optional>
#include <string_view>

#include <sluice/flows/base/units.hpp>

namespace sluice::time {

/// A schedule in Quartz's notation: second, minute, hour, day of the month, month, day of the week, and perhaps year.
/// As in Spring's notation, both fields may name days: a day must then match both. Cheap to copy, and safe to use from
/// several threads.
///
/// Where the clocks change, a schedule that names its hours still runs once for each: a skipped time runs at the
/// change, and a repeated time runs the first time only. A schedule for every hour just follows the clock.
class Cron {
 public:
  /// An empty `time_zone` is the machine's. Throws Error.
  explicit Cron(std::string_view text, std::string_view time_zone = {});

  /// The first scheduled time after `time`, if there is one.
  std::optional<TimePoint> next_after(TimePoint time) const;

 private:
  struct Rules;
  std::shared_ptr<const Rules> rules_;
};

}  // namespace sluice::time
