#pragma once

// What the calls of Engine and InputPort throw. An application is told that it can catch every failure as an Error,
// and that some are an Outage or a Stopped. These types are both.

#include <string>

#include <sluice/flows/base/error.hpp>

namespace sluice::engine {

class OutageForCaller final : public Outage, public Error {
 public:
  explicit OutageForCaller(const std::string& message) : Outage(message), Error(message) {}
};

class StoppedForCaller final : public Stopped, public Error {
 public:
  StoppedForCaller() : Error(Stopped().what()) {}
};

/// Call it in a handler. Throws the current exception again, as one of the types above if it is an Outage or a Stopped.
[[noreturn]] inline void rethrow_for_caller() {
  try {
    throw;
  } catch (const Outage& outage) {
    throw OutageForCaller(outage.what());
  } catch (const Stopped&) {
    throw StoppedForCaller();
  }
}

}  // namespace sluice::engine
