#pragma once

// The history of one processor or queue, as running totals: every 5 seconds for the last 5 minutes, and every minute
// before that. It is written only when the totals change, so an idle flow needs no timer.

#include <deque>

#include <sluice/actors/metrics/statistics.hpp>

namespace sluice::metrics {

/// Not thread-safe.
class TrafficLog {
 public:
  void record(const Traffic& totals, TimePoint now);

  Traffic recent(TimePoint now) const;

  /// Covers at least `span`, up to `longest_history`.
  TrafficHistory history(Duration span, TimePoint now) const;

 private:
  struct Sample {
    TimePoint tick;
    Traffic totals;  ///< at the end of that tick
  };

  Traffic between(TimePoint from, TimePoint to) const;

  std::deque<Sample> samples_;
};

}  // namespace sluice::metrics
