#pragma once

// A time limit for the library calls that block and cannot be cancelled: name resolution, a ping and a cancel request.

#include <chrono>
#include <future>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module {

/// Runs `work` on a thread of its own. Returns nothing after the timeout, or throws Stopped, and leaves the thread to
/// finish. So `work` must own all that it uses.
template <class Work>
auto call_within(const CallLimits& limits, Work work) -> std::optional<decltype(work())> {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  const auto deadline = std::chrono::steady_clock::now() + limits.timeout;
  while (result.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (limits.stop.stop_requested()) throw Stopped();
    if (std::chrono::steady_clock::now() >= deadline) return std::nullopt;
  }
  return result.get();
}

}  // namespace sluice::sql_module
