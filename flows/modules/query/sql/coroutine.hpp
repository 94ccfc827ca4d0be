#pragma once

// Lets work that cannot return halfway, such as a sort within SQLite, be done in short slices.

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace sluice::query_module::sql {

/// The work runs on a thread of its own, but only between its owner's calls of resume() and wait().
class Coroutine {
 public:
  explicit Coroutine(std::function<void()> work);
  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;

  /// Makes yield() throw Stopped, and waits for the work to end.
  ~Coroutine();

  void resume();

  /// Returns false if the work has ended, and true if it has yielded. Throws what the work threw.
  bool wait();

  /// For the work.
  void yield();

 private:
  void await_turn(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_running_ = false;
  bool is_cancelled_ = false;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace sluice::query_module::sql
