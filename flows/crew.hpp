#pragma once

#include <cstddef>
#include <functional>

namespace sluice {

/// Threads that take a share of one run's work if they have nothing else to do. Thread-safe.
class Crew {
 public:
  virtual ~Crew() = default;

  /// See Step::in_parallel(). It waits only for parts that another thread has begun, so a busy crew delays nothing.
  void share(std::size_t count, const std::function<void(std::size_t)>& part);

 private:
  /// Has up to `most` threads call `help`, at any time or never.
  virtual void call(std::size_t most, const std::function<void()>& help) = 0;
};

}  // namespace sluice
