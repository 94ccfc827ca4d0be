#pragma once

// Lets a long computation end when the engine stops, without a stop token passing through every call that leads to it.
// Step opens an InterruptionScope around a processor's work, and loops call check_interruption().

#include <exception>
#include <stop_token>

namespace sluice {

/// The engine undoes the call that it interrupts, and turns it into Stopped.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "the engine is stopping"; }
};

/// While it lives, a stop that is requested through `stop` interrupts this thread's computations.
class InterruptionScope {
 public:
  /// The token must outlive the scope.
  explicit InterruptionScope(const std::stop_token& stop);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  const std::stop_token* outer_;
};

/// Always false outside a scope.
bool is_interrupted();

inline void check_interruption() {
  if (is_interrupted()) throw Interrupted();
}

}  // namespace sluice
