#pragma once

// Keeps a replayed flowfile from adding to a counter a second time.
//
// A signal is forgotten when it has released its flowfiles, and a replay may come long after. So the marks of what has
// counted are kept apart from the signals, and the oldest are evicted for new ones.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/model/signal.hpp>
#include <sluice/flows/model/table.hpp>

namespace sluice::waiting {

/// Works on a table, which must outlive it. Make one for each transaction. Not thread-safe.
class ReplayFilter {
 public:
  static constexpr std::uint64_t max_records = 100'000;

  explicit ReplayFilter(Table& table) : table_(table) {}

  /// Notes that replayed flowfiles are parked on a signal, or no longer are. While some are, repeats count.
  static void note_waiter(Table& table, const Uuid& signal, std::uint64_t order, bool is_parked);

  /// For the marks of format 1, which kept no note of whether any are of copies.
  void look_for_copies();

  /// Records that the update's flowfiles have counted. Some may repeat what the same Notify has added to the counter,
  /// with the earlier or the later being a replayed copy. It then sets those aside, and returns the rest of the update.
  /// The update must live until save().
  std::optional<SignalUpdate> without_repeats(const Uuid& signal, const SignalUpdate& update, TimePoint now);

  /// Writes what without_repeats() has gathered.
  void save();

  /// For replayed flowfiles that come to wait. They take from the signal again, so they may add to it again, as when
  /// they return a permit. Returns the repeats that were set aside within their Expiration Duration, which they need
  /// too.
  std::vector<SignalUpdate> admit(const Uuid& signal, const Waiter& waiter, const Siblings& copies, TimePoint now);

 private:
  bool may_have_copies();
  void note_copies();
  void mark(const std::string& prefix, const std::vector<std::uint64_t>& indexes);
  void mark_originals(const Uuid& signal, const SignalUpdate& update);
  void remove_listed(const Uuid& signal, const SignalUpdate& update, std::vector<std::uint64_t>& indexes) const;
  void set_aside(const Uuid& signal, const SignalUpdate& repeats, TimePoint now);
  std::uint64_t next_number() const;
  void track_for_eviction(const std::string& key);

  Table& table_;
  std::optional<bool> may_have_copies_;

  /// Updates from a few neighbouring flowfiles each, with their signals. Many of these share one record, as a list.
  std::vector<std::pair<Uuid, const SignalUpdate*>> small_updates_;
};

}  // namespace sluice::waiting
