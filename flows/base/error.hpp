#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace sluice {

/// Every failure that Sluice reports. The message says what failed, where, and what to do.
///
/// Thrown out of a processor, it blames the flowfile at hand, which becomes a dead letter with this message.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}

  template <class First, class... Rest>
  Error(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : std::runtime_error(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

/// The processor cannot work at all just now, and no flowfile is to blame. It keeps its input and tries again later.
class Outage : public Error {
 public:
  using Error::Error;
};

/// Long work was cut short because the engine is stopping. The next run does it again.
class Stopped : public Error {
 public:
  Stopped() : Error("the engine is stopping") {}
};

}  // namespace sluice
