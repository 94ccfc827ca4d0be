#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <sluice/actors/metrics/bulletin_log.hpp>

namespace sluice::metrics {

/// Keeps the latest few bulletins of each processor, so that a noisy one does not push out those of the others.
class BulletinLog::Recent {
 public:
  void add(const std::string& processor, const spdlog::details::log_msg& message) {
    constexpr std::size_t max_per_processor = 20;
    constexpr std::size_t max_bytes = 2000;
    std::string_view text(message.payload.data(), message.payload.size());
    if (text.starts_with(processor + ": ")) text.remove_prefix(processor.size() + 2);

    const std::lock_guard lock(mutex_);
    std::deque<Bulletin>& kept = by_processor_[processor];
    if (kept.size() == max_per_processor) kept.pop_front();
    kept.push_back({++last_id_, message.time, message.level > spdlog::level::warn, processor,
                    std::string(text.substr(0, max_bytes))});
  }

  std::vector<Bulletin> all() const {
    std::vector<Bulletin> all;
    const std::lock_guard lock(mutex_);
    for (const auto& [processor, kept] : by_processor_) all.insert(all.end(), kept.begin(), kept.end());
    std::ranges::sort(all, {}, &Bulletin::id);
    return all;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::deque<Bulletin>> by_processor_;
  std::uint64_t last_id_ = 0;
};

class BulletinLog::Sink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  Sink(std::string processor, std::shared_ptr<spdlog::logger> application, std::shared_ptr<Recent> recent)
      : processor_(std::move(processor)), application_(std::move(application)), recent_(std::move(recent)) {}

  spdlog::logger& application() const { return *application_; }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (message.level >= spdlog::level::warn) recent_->add(processor_, message);
    application_->log(message.time, message.source, message.level, message.payload);
  }
  void flush_() override { application_->flush(); }

  std::string processor_;
  std::shared_ptr<spdlog::logger> application_;
  std::shared_ptr<Recent> recent_;
};

BulletinLog::BulletinLog(std::shared_ptr<spdlog::logger> application)
    : application_(application ? std::move(application) : std::make_shared<spdlog::logger>("sluice")),
      recent_(std::make_shared<Recent>()),
      logger_(logger_for("", std::nullopt)) {}

std::shared_ptr<spdlog::logger> BulletinLog::logger_for(const std::string& processor, std::optional<int> level) const {
  auto logger = std::make_shared<spdlog::logger>(
      processor, std::make_shared<Sink>(processor, application_->clone(application_->name()), recent_));
  set_level(*logger, level);
  return logger;
}

void BulletinLog::set_level(spdlog::logger& logger, std::optional<int> level) const {
  const auto wanted = application_->sinks().empty() ? spdlog::level::off
                      : level                       ? static_cast<spdlog::level::level_enum>(*level)
                                                    : application_->level();
  dynamic_cast<Sink&>(*logger.sinks().front()).application().set_level(wanted);
  logger.set_level(std::min(wanted, spdlog::level::warn));
}

std::vector<Bulletin> BulletinLog::bulletins() const { return recent_->all(); }

}  // namespace sluice::metrics
