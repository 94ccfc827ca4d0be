#pragma once

// For code that calls a processor or a client library, which may throw anything.

#include <exception>
#include <string>

namespace sluice {

/// The message of the exception that is being handled, whatever its type.
inline std::string message_in_flight() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "the processor threw something that is not an exception";
  }
}

}  // namespace sluice
