#pragma once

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

/// The engine's loggers. They write to the caller's, and keep the latest warnings and errors whatever its level is.
/// Thread-safe.
class BulletinLog {
 public:
  /// Null logs nothing.
  explicit BulletinLog(std::shared_ptr<spdlog::logger> outside);

  spdlog::logger& logger() const { return *logger_; }

  /// `level` is as for Node::log_level.
  std::shared_ptr<spdlog::logger> logger_for(const std::string& processor, std::optional<int> level) const;

  /// For a logger from logger_for().
  void set_level(spdlog::logger& logger, std::optional<int> level) const;

  /// Oldest first.
  std::vector<Bulletin> bulletins() const;

 private:
  class Board;
  class Relay;

  std::shared_ptr<spdlog::logger> outside_;
  std::shared_ptr<Board> board_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace sluice::metrics
