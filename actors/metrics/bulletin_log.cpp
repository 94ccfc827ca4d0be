#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <sluice/actors/metrics/bulletin_log.hpp>

namespace sluice::metrics {

/// Each processor has its own few places, so that a noisy one does not hide the others.
class BulletinLog::Board {
 public:
  void post(const std::string& processor, const spdlog::details::log_msg& message) {
    constexpr std::size_t places = 20;
    constexpr std::size_t max_bytes = 2000;
    std::string_view text(message.payload.data(), message.payload.size());
    if (text.starts_with(processor + ": ")) text.remove_prefix(processor.size() + 2);

    const std::lock_guard lock(mutex_);
    std::deque<Bulletin>& posted = by_processor_[processor];
    if (posted.size() == places) posted.pop_front();
    posted.push_back({++last_id_, message.time, message.level > spdlog::level::warn, processor,
                      std::string(text.substr(0, max_bytes))});
  }

  std::vector<Bulletin> all() const {
    std::vector<Bulletin> all;
    const std::lock_guard lock(mutex_);
    for (const auto& [processor, posted] : by_processor_) all.insert(all.end(), posted.begin(), posted.end());
    std::ranges::sort(all, {}, &Bulletin::id);
    return all;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::deque<Bulletin>> by_processor_;
  std::uint64_t last_id_ = 0;
};

class BulletinLog::Relay final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  Relay(std::string processor, std::shared_ptr<spdlog::logger> outside, std::shared_ptr<Board> board)
      : processor_(std::move(processor)), outside_(std::move(outside)), board_(std::move(board)) {}

  spdlog::logger& outside() const { return *outside_; }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (message.level >= spdlog::level::warn) board_->post(processor_, message);
    outside_->log(message.time, message.source, message.level, message.payload);
  }
  void flush_() override { outside_->flush(); }

  std::string processor_;
  std::shared_ptr<spdlog::logger> outside_;
  std::shared_ptr<Board> board_;
};

BulletinLog::BulletinLog(std::shared_ptr<spdlog::logger> outside)
    : outside_(outside ? std::move(outside) : std::make_shared<spdlog::logger>("sluice")),
      board_(std::make_shared<Board>()),
      logger_(logger_for("", std::nullopt)) {}

std::shared_ptr<spdlog::logger> BulletinLog::logger_for(const std::string& processor, std::optional<int> level) const {
  auto logger = std::make_shared<spdlog::logger>(
      processor, std::make_shared<Relay>(processor, outside_->clone(outside_->name()), board_));
  set_level(*logger, level);
  return logger;
}

void BulletinLog::set_level(spdlog::logger& logger, std::optional<int> level) const {
  const auto wanted = outside_->sinks().empty() ? spdlog::level::off
                      : level                   ? static_cast<spdlog::level::level_enum>(*level)
                                                : outside_->level();
  dynamic_cast<Relay&>(*logger.sinks().front()).outside().set_level(wanted);
  logger.set_level(std::min(wanted, spdlog::level::warn));
}

std::vector<Bulletin> BulletinLog::bulletins() const { return board_->all(); }

}  // namespace sluice::metrics
