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
  if (!marks_.empty() && marks_.back().tick >= tick) {
    marks_.back().totals = totals;
    return;
  }
  // A mark is needed until a later one is as good for all that may still be asked.
  std::deque<Mark> kept;
  for (const Mark& mark : marks_) {
    if (!kept.empty() && (mark.tick < now - longest_history - coarse_tick ||
                          (mark.tick < now - recent_time - fine_tick &&
                           start_of(coarse_tick, mark.tick) == start_of(coarse_tick, kept.back().tick)))) {
      kept.pop_back();
    }
    kept.push_back(mark);
  }
  kept.push_back({tick, totals});
  marks_ = std::move(kept);
}

Traffic TrafficLog::between(TimePoint from, TimePoint to) const {
  const auto totals_at = [&](TimePoint time) {
    const auto after = std::ranges::lower_bound(marks_, time, {}, &Mark::tick);
    return after == marks_.begin() ? Traffic{} : std::prev(after)->totals;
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
