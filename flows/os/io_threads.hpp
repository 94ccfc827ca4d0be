#pragma once

// The threads behind FileSystem::concurrently(). They spend their time waiting for a disk, so there may be more of them
// than there are cores.

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include <sluice/flows/base/executor.hpp>

namespace sluice::os {

/// Starts each thread when it is first needed. Thread-safe.
class IoThreads final : public Executor {
 private:
  void call(std::size_t most, const std::function<void()>& help) override;
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<std::function<void()>> work_;
  std::size_t idle_ = 0;
  std::vector<std::jthread> threads_;  ///< last, so that they end first
};

}  // namespace sluice::os
