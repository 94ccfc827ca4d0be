#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/tools/command/console.hpp>

namespace sluice::command {

constexpr const char* line_pattern = "%Y-%m-%d %H:%M:%S.%e %-7l %v";

/// The cursor rests at the start of the status, so that erasing to the end of the screen always removes it whole.
class Console::Screen : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void show(std::string status) {
    const std::lock_guard lock(mutex_);
    if (status != status_) draw("", std::move(status));
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    draw({line.data(), line.size()}, status_);
  }

  void flush_() override {}

  void draw(std::string_view log, std::string status) {
    std::string bytes = status_.empty() ? "" : "\r\x1b[J";
    bytes += log;
    status_ = std::move(status);
    // With wrapping off, each line takes one row whatever the terminal's width.
    if (!status_.empty())
      bytes += fmt::format("\x1b[?7l{}\x1b[?7h\x1b[{}A", status_, std::ranges::count(status_, '\n'));
    std::fwrite(bytes.data(), 1, bytes.size(), stderr);
  }

  std::string status_;
};

Console::Console(const std::string& log_level)
    : screen_(std::make_shared<Screen>()), logger_(std::make_shared<spdlog::logger>("sluice", screen_)) {
  logger_->set_pattern(line_pattern);
  logger_->set_level(spdlog::level::from_str(log_level));
}

Console::~Console() { show(""); }

void Console::log_to(const std::string& path, std::size_t max_bytes, std::size_t rotated_files) {
  try {
    logger_->sinks() = {std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, max_bytes, rotated_files)};
  } catch (const spdlog::spdlog_ex& error) {
    throw Error("cannot log to {}: {}", path, error.what());
  }
  logger_->set_pattern(line_pattern);
  logger_->flush_on(spdlog::level::trace);
}

std::size_t Console::status_lines() const {
  winsize size{};
  if (tcgetpgrp(STDERR_FILENO) != getpgrp() || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  const char* kind = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing here changes the environment
  if (kind != nullptr && std::string_view(kind) == "dumb") return 0;
  const std::size_t rows = size.ws_row == 0 ? 24 : size.ws_row;
  return rows * 3 / 4;
}

void Console::show(std::string status) { screen_->show(std::move(status)); }

}  // namespace sluice::command
