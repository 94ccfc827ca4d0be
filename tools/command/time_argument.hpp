#pragma once

// Parsing the times that users type, as in `--since`.

#include <string>
#include <string_view>

#include <sluice/flows/base/units.hpp>

namespace sluice::command {

/// The span that a typed time covers: a date is a whole day, and `14:30` a whole minute.
struct TimeArgument {
  TimePoint first;
  TimePoint last;
};

/// Reads `2025-03-01`, then perhaps a time of day to the minute, second or millisecond, and then perhaps `Z` or
/// `+01:00`, without which it is local time. Or reads an age, such as `10 min`. Throws Error.
TimeArgument parse_time_argument(std::string_view text, TimePoint now);

}  // namespace sluice::command
