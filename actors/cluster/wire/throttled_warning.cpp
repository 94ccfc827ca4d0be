#include <spdlog/logger.h>

#include <sluice/actors/cluster/wire/throttled_warning.hpp>

namespace sluice::wire {

void ThrottledWarning::operator()(const std::string& text) {
  const auto now = std::chrono::steady_clock::now();
  if (now < quiet_until_) {
    ++left_out_;
    return;
  }
  quiet_until_ = now + std::chrono::seconds(10);
  const std::uint64_t others = std::exchange(left_out_, 0);
  logger_->warn(others == 0 ? text : fmt::format("{} (and {} like it since the last warning)", text, others));
}

}  // namespace sluice::wire
