#include <sluice/flows/sdk/input_metrics.hpp>

namespace sluice {

void InputMetrics::set_lag(ConsumerLag lag) {
  const std::lock_guard lock(mutex_);
  lags_[{std::move(lag.topic), lag.partition}] = lag.messages;
}

void InputMetrics::clear_lag(std::string_view topic, std::optional<std::int32_t> partition) {
  const std::lock_guard lock(mutex_);
  lags_.erase({std::string(topic), partition});
}

void InputMetrics::count_dropped(std::uint64_t messages) {
  const std::lock_guard lock(mutex_);
  dropped_ = dropped_.value_or(0) + messages;
}

std::vector<ConsumerLag> InputMetrics::lags() const {
  const std::lock_guard lock(mutex_);
  std::vector<ConsumerLag> lags;
  lags.reserve(lags_.size());
  for (const auto& [place, messages] : lags_) lags.push_back({place.first, place.second, messages});
  return lags;
}

std::optional<std::uint64_t> InputMetrics::dropped() const {
  const std::lock_guard lock(mutex_);
  return dropped_;
}

}  // namespace sluice
