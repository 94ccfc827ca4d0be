#pragma once

// The logic of Wait and Notify: it adds notifications to signals, parks flowfiles on them, and releases or expires
// those flowfiles. The signal store's actor owns the one instance. Not thread-safe.
//
// A signal is an entry of a HashIndex, with its counts and what its waiters wait for (stored_signal.hpp). That is
// enough to decide who leaves (release_rules.hpp). The flowfiles are stored apart, many to a page (waiter_page.hpp),
// and are fetched at the end of each call (departures.hpp). signal_table.cpp has the changes that flowfiles make, and
// signal_table_upkeep.cpp those of expiry, repairs and moves to another node.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/waiting/signals/departures.hpp>
#include <sluice/flows/waiting/signals/release_rules.hpp>
#include <sluice/flows/waiting/signals/unclaimed_signals.hpp>

namespace sluice::waiting {

class ReplayFilter;

/// All signals and the flowfiles parked on them. Each call writes to the table, of which it must be the only writer,
/// and adds to `Effects`, which must commit together with those writes. Its memory is bounded.
class SignalTable {
 public:
  using Effects = SignalEffects;

  /// `rules` is by processor name. Counts that no one claims are kept for `retention`. The table and the environment
  /// must outlive it.
  SignalTable(Table& table, Environment& environment, std::map<std::string, WaitRules> rules, Duration retention);

  void notify(const std::vector<SignalUpdate>& updates, TimePoint now, Effects& effects);
  void arrive(const WaitStart& start, std::span<const Arrival> arrivals, TimePoint now, Effects& effects);

  /// One call releases a bounded number of waiters. This says whether some that could go are left.
  bool has_backlog() const;
  void release_backlog(TimePoint now, Effects& effects);

  /// Both skip deadlines before `from`.
  std::optional<TimePoint> next_deadline(TimePoint from) const;
  void expire(TimePoint from, TimePoint now, Effects& effects);

  bool has_sweep() const { return unclaimed_.is_scheduled(); }
  std::optional<TimePoint> next_sweep() const { return unclaimed_.next_sweep(); }
  void sweep(TimePoint now, Effects& effects);

  /// Forgets a signal's counts, passes and attributes. Its waiters stay.
  void clear(const SignalName& signal, TimePoint now);

  /// Takes stored waiters out, except those to `keep`. The counts stay, for a flowfile that comes to wait again.
  void withdraw(const ParkedWaiter& parked, const Siblings& keep, TimePoint now);

  /// The proxies that are left of those with this ticket.
  std::optional<ParkedWaiter> proxies_with(const Uuid& ticket);

  // To move all signals to another node: first all counts, and then the waiters. Each takes a few, and returns nothing
  // when none is left.
  std::optional<SignalRecords> take_counts(TimePoint now);
  std::vector<ParkedWaiter> take_waiters(TimePoint now);
  void add_counts(const SignalRecords& counts, TimePoint now, Effects& effects);

  /// Drops the flowfiles that it keeps in memory to spare reading them again.
  void free_memory() { pages_.free_memory(); }

 private:
  /// What is known of a change to a signal, so that the waiters that it cannot affect are skipped.
  struct Change {
    const Split* origin = nullptr;            ///< it came from fragments of this
    std::span<const std::uint64_t> counters;  ///< to these at most, as in a WaiterKey, and sorted; empty for any
  };
  struct LoadedDemand;

  void notify_together(std::span<const SignalUpdate> updates, ReplayFilter& replays, TimePoint now, Effects& effects);
  void apply(StoredSignal& signal, const SignalUpdate& update, ReplayFilter& replays, TimePoint now, Effects& effects);
  void arrive_at(StoredSignal& signal, const WaitStart& start, const Arrival& arrival, bool may_have_backlog,
                 TimePoint now, Effects& effects);
  void release_ready(StoredSignal& signal, const Change& change);
  void find_ready(const StoredSignal& signal, const WaiterKey& scope, const Change& change);
  bool release_stored(StoredSignal& signal, WaiterEntry& entry);
  void expire(const ParkedWaiter& parked, TimePoint now);
  void remove_entry(const ParkedWaiter& parked, std::size_t keep, TimePoint now);
  void finish(TimePoint now, Effects& effects);

  Table& table_;
  Environment& environment_;
  ReleaseRules rules_;
  HashIndex index_;
  WaiterPages pages_;
  UnclaimedSignals unclaimed_;
  Departures departures_;
  std::vector<WaiterEntry> ready_;  ///< a heap, with the one that came first on top

  /// For take_counts(). A search from the first signal finds nothing if `may_have_counts_` is false.
  StoredSignal::Names to_take_;
  bool may_have_counts_ = true;
};

}  // namespace sluice::waiting
