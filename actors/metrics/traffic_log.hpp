#pragma once

#include <deque>

#include <sluice/actors/metrics/statistics.hpp>

namespace sluice::metrics {

/// Running totals over time, by 5 seconds for the recent time and by the minute before that. It is written only when
/// they change, so an idle flow needs no timer for its history.
class TrafficLog {
 public:
  void record(const Traffic& totals, TimePoint now);

  Traffic recent(TimePoint now) const;

  /// Covers at least `span`, up to `longest_history`.
  TrafficHistory history(Duration span, TimePoint now) const;

 private:
  struct Mark {
    TimePoint tick;
    Traffic totals;  ///< at its end
  };

  Traffic between(TimePoint from, TimePoint to) const;

  std::deque<Mark> marks_;
};

}  // namespace sluice::metrics
