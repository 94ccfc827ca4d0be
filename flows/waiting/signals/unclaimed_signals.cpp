#include <algorithm>

#include <fmt/core.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/waiting/signals/unclaimed_signals.hpp>

namespace sluice::waiting {
namespace {

constexpr std::string_view sweep_key = "u";
constexpr std::size_t signals_per_sweep = 1024;

struct Sweep {
  TimePoint oldest;  ///< no count is older that could be dropped
  std::string resume_at;
  TimePoint oldest_seen = TimePoint::max();

  static Sweep of(const StoredValue& record) {
    Decoder in(record.bytes);
    return {in.time(), std::string(in.text()), in.time()};
  }
  StoredValue record() const { return {Encoder().time(oldest).text(resume_at).time(oldest_seen).take()}; }
};

}  // namespace

void UnclaimedSignals::note_change(TimePoint now) {
  if (is_scheduled_) return;
  const std::optional<StoredValue> record = table_.get(sweep_key);
  Sweep sweep = record ? Sweep::of(*record) : Sweep{now};
  // A sweep that is under way may have passed this signal.
  if (!sweep.resume_at.empty()) sweep.oldest_seen = std::min(sweep.oldest_seen, now);
  table_.put(sweep_key, sweep.record());
  is_scheduled_ = true;
}

std::optional<TimePoint> UnclaimedSignals::next_sweep() const {
  const std::optional<StoredValue> record = table_.get(sweep_key);
  return record ? std::optional(Sweep::of(*record).oldest + retention_) : std::nullopt;
}

std::vector<std::string> UnclaimedSignals::sweep(TimePoint now, const KeepTest& is_kept) {
  std::vector<std::string> lines;
  Sweep sweep = Sweep::of(table_.get(sweep_key).value());
  is_scheduled_ = false;

  const Uuid from = sweep.resume_at.empty() ? Uuid{} : Decoder(std::string_view(sweep.resume_at).substr(1)).uuid();
  const StoredSignal::Names found = StoredSignal::with_counts(index_, from, signals_per_sweep);
  for (const SignalName& name : found.names) {
    StoredSignal signal(table_, index_, name, now);
    SignalCounts& counts = signal.counts;
    if (is_kept(name, counts.view(nullptr, {}).counters)) continue;
    if (!signal.waiters.empty()) {
      sweep.oldest_seen = std::min(sweep.oldest_seen, now);
      continue;
    }
    std::string dropped;
    for (const auto& [counter, count] : counts.drop_older_than(now - retention_, sweep.oldest_seen)) {
      if (count != 0) dropped += fmt::format("{}{} = {}", dropped.empty() ? "" : ", ", counter, count);
    }
    signal.save();
    if (dropped.empty()) continue;
    lines.push_back(
        fmt::format("signal '{}' has expired, unclaimed for {}: {}", name.id, to_text(retention_), dropped));
  }

  if (found.next) {
    sweep.resume_at = Encoder(SignalCounts::root_prefix).uuid(*found.next).take();
  } else if (sweep.oldest_seen == TimePoint::max()) {
    table_.erase(sweep_key);
    return lines;
  } else {
    // Signals that reach the age one after another must not each cost a pass over all.
    sweep = {std::max(sweep.oldest_seen, now - retention_ + retention_ / 16)};
  }
  table_.put(sweep_key, sweep.record());
  return lines;
}

}  // namespace sluice::waiting
