#pragma once

// The `signal_retention` setting.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/waiting/signals/stored_signal.hpp>

namespace sluice::waiting {

/// Drops the counts that no one has changed or waited on for a long time. It scans only when the oldest that it saw
/// last time has reached that age, and a bounded number of signals at a time. Not thread-safe.
class UnclaimedSignals {
 public:
  using KeepTest = std::function<bool(const SignalName& signal, const Counters& counters)>;

  UnclaimedSignals(Table& table, HashIndex& index, Duration retention)
      : table_(table), index_(index), retention_(retention) {}

  /// Says that a signal has changed.
  void note_change(TimePoint now);

  /// Whether a change has been noted since the last sweep.
  bool is_scheduled() const { return is_scheduled_; }

  std::optional<TimePoint> next_sweep() const;

  /// Returns a line for each signal that lost counts.
  std::vector<std::string> sweep(TimePoint now, const KeepTest& is_kept);

 private:
  Table& table_;
  HashIndex& index_;
  Duration retention_;
  bool is_scheduled_ = false;
};

}  // namespace sluice::waiting
