#pragma once

// The names of log levels, for a processor with a property that chooses one.

#include <array>
#include <string_view>
#include <vector>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/spec.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {

/// Indexed by LogLevel.
inline constexpr std::array<std::string_view, 5> log_level_names{"trace", "debug", "info", "warn", "error"};

inline std::vector<Choice> log_level_choices() {
  std::vector<Choice> choices;
  choices.reserve(log_level_names.size());
  for (const std::string_view name : log_level_names) choices.push_back({std::string(name)});
  return choices;
}

/// In any letter case. Throws Error if it is none of them.
inline LogLevel parse_log_level(std::string_view name) {
  for (std::size_t level = 0; level < log_level_names.size(); ++level) {
    if (equals_ignoring_case(name, log_level_names[level])) return static_cast<LogLevel>(level);
  }
  throw Error("'{}' is not a log level: use trace, debug, info, warn or error", printable(name));
}

}  // namespace sluice
