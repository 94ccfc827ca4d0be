#pragma once

#include <array>
#include <string_view>
#include <vector>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/spec.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {

/// Indexed by LogLevel.
inline constexpr std::array<std::string_view, 5> level_names{"trace", "debug", "info", "warn", "error"};

inline std::vector<Choice> level_choices() {
  std::vector<Choice> choices;
  choices.reserve(level_names.size());
  for (const std::string_view name : level_names) choices.push_back({std::string(name)});
  return choices;
}

/// In any letter case. Throws Error if it is none of them.
inline LogLevel level_named(std::string_view name) {
  for (std::size_t level = 0; level < level_names.size(); ++level) {
    if (equals_ignoring_case(name, level_names[level])) return static_cast<LogLevel>(level);
  }
  throw Error("'{}' is not a log level: use trace, debug, info, warn or error", printable(name));
}

}  // namespace sluice
