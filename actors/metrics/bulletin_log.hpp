#pragma once

// Makes the loggers of the engine and its processors. They write to the application's logger, and whatever its level
// is, they keep the latest warnings and errors as bulletins for the web UI and the API.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/metrics/statistics.hpp>

namespace spdlog {
class logger;
}

namespace sluice::metrics {

/// Thread-safe.
class BulletinLog {
 public:
  /// If the logger is null, only the bulletins are kept.
  explicit BulletinLog(std::shared_ptr<spdlog::logger> application);

  spdlog::logger& logger() const { return *logger_; }

  /// `level` is as for Node::log_level.
  std::shared_ptr<spdlog::logger> logger_for(const std::string& processor, std::optional<int> level) const;

  /// For a logger from logger_for().
  void set_level(spdlog::logger& logger, std::optional<int> level) const;

  /// Oldest first.
  std::vector<Bulletin> bulletins() const;

 private:
  class Recent;
  class Sink;

  std::shared_ptr<spdlog::logger> application_;
  std::shared_ptr<Recent> recent_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace sluice::metrics
