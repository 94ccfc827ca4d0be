#pragma once

// Lets the engine stop while a library call that cannot be cancelled is still running.

#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include <sluice/flows/base/error.hpp>

namespace sluice {

/// For a library call that may take long and cannot be cancelled. Runs `work` on a thread of its own, and returns or
/// throws what it does. If a stop is requested first, throws Stopped at once and leaves the thread to finish, so `work`
/// must own all that it uses.
template <class Work>
auto run_abandonable(Work work, const std::stop_token& stop) {
  struct Progress {
    std::mutex mutex;
    std::condition_variable_any changed;
    bool is_done = false;
  };
  const auto progress = std::make_shared<Progress>();
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread([progress, task = std::move(task)]() mutable {
    task();
    const std::scoped_lock lock(progress->mutex);
    progress->is_done = true;
    progress->changed.notify_one();
  }).detach();

  std::unique_lock lock(progress->mutex);
  if (!progress->changed.wait(lock, stop, [&] { return progress->is_done; })) throw Stopped();
  return result.get();
}

}  // namespace sluice
