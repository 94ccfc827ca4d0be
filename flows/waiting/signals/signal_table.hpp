#pragma once

// The logic of Wait and Notify: it adds notifications to signals, parks flowfiles on them, and releases or expires
// those flowfiles. The signal store's actor owns the one instance. Not thread-safe.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/flows/waiting/signals/parked_waiter.hpp>
#include <sluice/flows/waiting/signals/signal_counts.hpp>
#include <sluice/flows/waiting/signals/unclaimed_signals.hpp>

namespace sluice::waiting {

/// How the flow uses one parking processor.
struct WaitRules {
  SignalClaim claim;
  bool parks = true;           ///< or else a flowfile that would have to wait goes to `wait`
  bool expired_return = true;  ///< an expired flowfile may come back, so its fragments' counts are kept for it
};

/// Flowfiles that are done waiting.
struct Release {
  std::string processor;
  std::string relationship;
  Siblings flowfiles;
  std::optional<Uuid> ticket;  ///< see ParkedWaiter
};

/// Flowfiles that a processor has parked.
struct ParkedFlowfiles {
  std::string processor;
  Siblings flowfiles;
};

/// All signals and the flowfiles parked on them. It keeps nothing in memory: each call reads and writes the table, and
/// adds to `Effects`, which must commit together with those writes.
class SignalTable {
 public:
  struct Effects {
    std::vector<Release> releases;
    std::vector<ParkedFlowfiles> parked;  ///< these two leave out proxies for other nodes' waiters
    std::vector<ParkedFlowfiles> unparked;
    std::vector<std::string> warnings;
  };

  /// `rules` is by processor name. Counts that no one claims are kept for `retention`.
  SignalTable(Table& table, std::map<std::string, WaitRules> rules, Duration retention);

  void notify(const std::vector<SignalUpdate>& updates, TimePoint now, Effects& effects);
  void arrive(ParkedWaiter parked, TimePoint now, Effects& effects);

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
  void withdraw(ParkedWaiter parked, const Siblings& keep, TimePoint now);

  /// The same for up to `count` of the proxies with this ticket.
  void withdraw_proxies(const Uuid& ticket, std::size_t count, TimePoint now);

  // To move all signals to another node: first all counts, and then the waiters. Each returns nothing when none is
  // left.
  std::optional<SignalRecords> take_counts(TimePoint now);
  std::optional<ParkedWaiter> take_waiter(std::string& position, TimePoint now);
  void add_counts(const SignalRecords& counts, TimePoint now, Effects& effects);

 private:
  /// What is known of a change to a signal, so that the waiters that it cannot affect are skipped.
  struct Change {
    const Split* origin = nullptr;                      ///< it came from fragments of this
    const std::set<std::uint64_t>* counters = nullptr;  ///< to these at most, as in a waiter's key; with the total's
  };

  SignalCounts::Tracking tracking_for(const SignalName& signal) const;
  void take_counters(SignalCounts& counts, const ParkedWaiter& reader, const SignalView& view);
  void release_ready(const SignalName& signal, const Change& change, TimePoint now, Effects& effects);
  void find_ready(const SignalCounts& counts, const std::string& scope_prefix, const Change& change,
                  std::map<std::uint64_t, std::string>& ready) const;
  bool release_stored(SignalCounts& counts, const ParkedWaiter& parked, TimePoint now, Effects& effects);
  Siblings release(SignalCounts& counts, const ParkedWaiter& parked, TimePoint now, Effects& effects);
  void drop_unneeded_counts(SignalCounts& counts, const ParkedWaiter& gone, bool expired);
  bool is_claimed(const ParkedWaiter& gone, const std::string& counter) const;

  Table& table_;
  std::map<std::string, WaitRules> rules_;
  UnclaimedSignals unclaimed_;
};

}  // namespace sluice::waiting
