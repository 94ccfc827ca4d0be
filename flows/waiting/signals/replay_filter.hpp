#pragma once

// Keeps a replayed flowfile from adding to a counter a second time.
//
// A signal is forgotten when it has released its flowfiles, and a replay may come long after. So the marks of what has
// counted are kept apart from the signals, and the oldest are evicted for new ones.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/waiting/signals/parked_waiter.hpp>

namespace sluice::waiting {

/// Starts the keys that list the replayed flowfiles parked on a signal. While there is one, repeats count.
std::string replayed_waiters_prefix(const Uuid& signal);

/// Works on one signal's records in a table, which must outlive it. Not thread-safe.
class ReplayFilter {
 public:
  static constexpr std::uint64_t max_records = 100'000;

  ReplayFilter(Table& table, const Uuid& signal) : table_(table), signal_(signal) {}

  /// Records that the update's flowfiles have counted. Some may repeat what the same Notify has added to the counter,
  /// with the earlier or the later being a replayed copy. It then sets those aside, and returns the rest of the update.
  std::optional<SignalUpdate> without_repeats(const SignalUpdate& update, TimePoint now);

  /// For replayed flowfiles that come to wait. They take from the signal again, so they may add to it again, as when
  /// they return a permit. Returns the repeats that were set aside within their Expiration Duration, which they need
  /// too.
  std::vector<SignalUpdate> admit(const ParkedWaiter& copies, TimePoint now);

 private:
  std::string marks_prefix(char kind, const Split* origin, const std::string& counted_by = {}) const;
  void mark(const std::string& prefix, const std::vector<std::uint64_t>& indexes);
  void set_aside(const SignalUpdate& repeats, TimePoint now);
  std::uint64_t next_number() const;
  void track_for_eviction(const std::string& key);

  Table& table_;
  Uuid signal_;
};

}  // namespace sluice::waiting
