#pragma once

// Lets one run of a processor spread its work over the engine's idle threads. Step::executor() supplies the Executor.

#include <cstddef>
#include <functional>
#include <memory>

namespace sluice {

/// Threads that take a share of one run's work if they have nothing else to do. Thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Calls `part`, which must not throw, once for each number below `count`, here and on idle threads. It waits only
  /// for parts that another thread has begun, so a busy executor delays nothing.
  void share(std::size_t count, const std::function<void(std::size_t)>& part);

 private:
  friend class Task;

  /// Has up to `most` threads call `help`, at any time or never.
  virtual void call(std::size_t most, const std::function<void()>& help) = 0;
};

/// Work that an idle thread may do in the background. It must not throw.
class Task {
 public:
  Task(Executor& executor, std::function<void()> work);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  /// Cancels the work, or waits for it if it has begun.
  ~Task();

  /// Returns when the work is done, and does it here if no one has begun it.
  void finish();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The names that go with Step::crew(), for plugins that were written for versions 0.3 and 0.4.
using Crew = Executor;
using Errand = Task;

}  // namespace sluice
