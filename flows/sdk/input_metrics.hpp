#pragma once

// What only a source can know about input that it has not taken: how much waits on a broker, and how much was lost on
// the way. It shows in the statistics, the metrics and the web UI.

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/flows/model/consumer_lag.hpp>

namespace sluice {

/// All tasks of a processor share one: see Step::input_metrics(). Thread-safe.
class InputMetrics {
 public:
  void set_lag(ConsumerLag lag);

  /// For a partition that the source no longer reads.
  void clear_lag(std::string_view topic, std::optional<std::int32_t> partition);

  /// Adds to the messages that were sent to it and lost, such as datagrams for which there was no room. A source that
  /// can lose any calls it with zero when it starts, so that the count is shown.
  void count_dropped(std::uint64_t messages);

  /// Sorted by topic and partition.
  std::vector<ConsumerLag> lags() const;
  std::optional<std::uint64_t> dropped() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::optional<std::int32_t>>, std::uint64_t> lags_;
  std::optional<std::uint64_t> dropped_;
};

}  // namespace sluice
