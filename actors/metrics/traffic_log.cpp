#include <algorithm>

#include <sluice/actors/metrics/traffic_log.hpp>

namespace sluice::metrics {
namespace {

constexpr Duration fine_tick = std::chrono::seconds(5);
constexpr Duration coarse_tick = std::chrono::minutes(1);

TimePoint start_of(Duration tick, TimePoint time) { return time - time.time_since_epoch() % tick; }

}  // namespace

void TrafficLog::record(const Traffic& totals, TimePoint now) {
  const TimePoint tick = start_of(fine_tick, now);
  if (!samples_.empty() && samples_.back().tick >= tick) {
    samples_.back().totals = totals;
    return;
  }
  // Thins out the old samples: one a minute is kept after `recent_time`, and only the last before `longest_history`.
  std::deque<Sample> kept;
  for (const Sample& sample : samples_) {
    if (!kept.empty() && (sample.tick < now - longest_history - coarse_tick ||
                          (sample.tick < now - recent_time - fine_tick &&
                           start_of(coarse_tick, sample.tick) == start_of(coarse_tick, kept.back().tick)))) {
      kept.pop_back();
    }
    kept.push_back(sample);
  }
  kept.push_back({tick, totals});
  samples_ = std::move(kept);
}

Traffic TrafficLog::between(TimePoint from, TimePoint to) const {
  const auto totals_at = [&](TimePoint time) {
    const auto after = std::ranges::lower_bound(samples_, time, {}, &Sample::tick);
    return after == samples_.begin() ? Traffic{} : std::prev(after)->totals;
  };
  const Traffic before = totals_at(from);
  Traffic traffic = totals_at(to);
  traffic.in -= before.in;
  traffic.out -= before.out;
  traffic.dead_letters -= before.dead_letters;
  traffic.busy -= before.busy;
  return traffic;
}

Traffic TrafficLog::recent(TimePoint now) const {
  return between(start_of(fine_tick, now) + fine_tick - recent_time, TimePoint::max());
}

TrafficHistory TrafficLog::history(Duration span, TimePoint now) const {
  const Duration step = span <= recent_time ? fine_tick : coarse_tick;
  const auto steps = (std::clamp(span, step, longest_history) + step - Duration(1)) / step;
  TrafficHistory history{start_of(step, now) - (steps - 1) * step, step};
  for (TimePoint from = history.start; from <= now; from += step) history.steps.push_back(between(from, from + step));
  return history;
}

}  // namespace sluice::metrics
