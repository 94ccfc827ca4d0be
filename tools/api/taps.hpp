#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/config/json/json.hpp>

namespace sluice::api {

/// Samples the flowfiles that enter connections, for `sluice tap`, but only while a client keeps polling. Thread-safe.
class Taps {
 public:
  /// For EngineOptions::observer.
  void observe(const Passage& passage) {
    if (is_any_open_) sample(passage);
  }

  /// Returns the samples after number `after`. Flowfiles are numbered from 1 as they pass. Without `after`, it returns
  /// only the current number.
  Json read(const QueueStatistics& connection, std::optional<std::uint64_t> after,
            std::shared_ptr<const Redactor> redactor);

 private:
  using Clock = std::chrono::steady_clock;

  struct Tap {
    std::shared_ptr<const Redactor> redactor;
    std::string processor;
    std::vector<std::string> relationships;
    Clock::time_point asked;
    std::uint64_t passed = 0;
    std::size_t allowance = 0;  ///< samples that may be taken before the next read()
    std::deque<std::pair<std::uint64_t, Json>> samples;
  };

  void sample(const Passage& passage);

  std::atomic<bool> is_any_open_ = false;
  std::mutex mutex_;
  std::map<std::string, Tap> taps_;  ///< by connection
};

}  // namespace sluice::api
