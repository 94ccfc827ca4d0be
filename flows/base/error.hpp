#pragma once

// The exceptions that Sluice throws. Error, Outage and Stopped are three separate kinds, because the engine treats each
// in its own way. So a processor that catches Error to fail a flowfile lets an outage or a stop pass through.

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace sluice {

/// The base of all three kinds. Catch it to clean up or to report, where the kind makes no difference. The message says
/// what failed, where, and what to do.
///
/// It is a virtual base so that Engine can throw an Outage or a Stopped that is also an Error.
class Exception : public std::runtime_error {
 public:
  Exception(const Exception&) = default;
  Exception& operator=(const Exception&) = default;
  ~Exception() override = default;

 protected:
  Exception() : std::runtime_error("") {}

  /// Only the most derived class can pass arguments to a virtual base, so each kind sets the message afterwards.
  void set_message(const std::string& message) { std::runtime_error::operator=(std::runtime_error(message)); }
};

/// The input, the settings or the request is at fault, and trying again will not help.
///
/// Thrown out of a processor, it blames the current flowfile, which becomes a dead letter with this message.
class Error : public virtual Exception {
 public:
  explicit Error(const std::string& message) { set_message(message); }

  template <class First, class... Rest>
  Error(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : Error(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

/// A disk, a server or some other resource is unavailable, and no flowfile is to blame. A processor that throws it
/// keeps its input, and the engine tries again later.
class Outage : public virtual Exception {
 public:
  explicit Outage(const std::string& message) { set_message(message); }

  template <class First, class... Rest>
  Outage(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : Outage(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

/// Long work was cut short because the engine is stopping. The work is repeated at the next start.
class Stopped : public virtual Exception {
 public:
  Stopped() { set_message("the engine is stopping"); }
};

}  // namespace sluice
