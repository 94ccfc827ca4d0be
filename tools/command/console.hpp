#pragma once

#include <memory>
#include <string>

namespace spdlog {
class logger;
}

namespace sluice::command {

/// Standard error: log lines and, on a terminal, a status that stays below them. Thread-safe.
class Console {
 public:
  /// `log_level` is spdlog's name for one.
  explicit Console(const std::string& log_level);
  ~Console();

  /// Before anything is logged: lines go to a file instead, which is rotated at that size. Throws Error.
  void log_to(const std::string& path, std::size_t max_bytes, std::size_t rotated_files);

  const std::shared_ptr<spdlog::logger>& logger() const { return logger_; }

  /// How many lines a status may have: none unless this process is in the foreground of a terminal.
  std::size_t status_lines() const;

  /// Replaces the status by these whole lines. Empty removes it.
  void show(std::string status);

 private:
  class Screen;

  std::shared_ptr<Screen> screen_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace sluice::command
