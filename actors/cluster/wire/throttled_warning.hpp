#pragma once

// Keeps a client that connects again and again from flooding the log.

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace spdlog {
class logger;
}

namespace sluice::wire {

/// Warnings of a kind that others can cause at will. One in ten seconds is logged, with a count of those left out.
/// Not thread-safe.
class ThrottledWarning {
 public:
  explicit ThrottledWarning(std::shared_ptr<spdlog::logger> logger) : logger_(std::move(logger)) {}

  void operator()(const std::string& text);

 private:
  std::shared_ptr<spdlog::logger> logger_;
  std::chrono::steady_clock::time_point quiet_until_;
  std::uint64_t left_out_ = 0;
};

}  // namespace sluice::wire
