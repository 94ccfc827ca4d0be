#pragma once

// Reading the stored signals of Wait and Notify, with the flowfiles that wait on them.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/admin/stored_flow.hpp>
#include <sluice/actors/admin/table_view.hpp>
#include <sluice/flows/model/hash_index/hash_index.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>
#include <sluice/flows/waiting/signals/signal_node.hpp>

namespace sluice::admin {

/// Flowfiles that wait on a signal, and the count that they see.
struct WaiterState {
  waiting::ParkedWaiter parked;
  std::int64_t count = 0;
  std::string missing;  ///< if it counts its own fragments, those that have not notified, as `3, 7-9`
};

struct SignalState {
  SignalName name;
  waiting::Counters counters;
  std::optional<TimePoint> changed;  ///< nothing if it has only waiters
  std::uint64_t waiting = 0;         ///< flowfiles
  bool is_waiting_exact = true;      ///< or else there are more than were counted
  std::vector<WaiterState> waiters;  ///< the first few
};

/// The flow must outlive it. Not thread-safe.
class SignalReader {
 public:
  explicit SignalReader(const StoredFlow& flow) : flow_(flow), table_(flow.store(), store::signals_prefix) {}

  /// Visits the signals that have counters or waiters, while `visit` returns true.
  void for_each(const std::function<bool(const SignalState&)>& visit);

  /// Nothing if it has neither counters nor waiters.
  std::optional<SignalState> read(const SignalName& name, std::uint64_t max_waiters);

  /// The waiters that expire first, of all signals.
  std::vector<WaiterState> first_waiters(std::uint64_t limit);

  /// Resolves an identifier whose cache service the user may have left out. Throws Error if it is ambiguous.
  SignalName name_for(const std::string& id, const std::optional<std::string>& space);

  /// The counter to use if the user names none; empty for the total. Throws Error if it is ambiguous.
  std::string counter_for(const SignalName& name);

  /// The counters as the first waiter on the total sees them, if there is one.
  waiting::Counters counters_in_total(const SignalName& name);

 private:
  WaiterState state_of(waiting::ParkedWaiter parked);

  const StoredFlow& flow_;
  TableView table_;
  HashIndex index_{table_};
};

}  // namespace sluice::admin
