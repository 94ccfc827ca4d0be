#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/admin/stored_flow.hpp>
#include <sluice/actors/admin/table_view.hpp>

namespace sluice::admin {

/// Flowfiles on a signal, and how far it has come as they see it.
struct WaiterState {
  waiting::ParkedWaiter parked;
  std::int64_t count = 0;
  std::string missing;  ///< the fragments that have sent nothing, as `3, 7-9`, if it counts its own
};

struct SignalState {
  SignalName name;
  waiting::Counters counters;
  std::optional<TimePoint> changed;  ///< nothing if it has only waiters
  std::uint64_t waiting = 0;         ///< flowfiles
  bool is_waiting_exact = true;      ///< or else there are more than were counted
  std::vector<WaiterState> waiters;  ///< the first few
};

/// Not thread-safe.
class SignalReader {
 public:
  explicit SignalReader(const StoredFlow& flow) : flow_(flow), table_(flow.store(), store::signals_prefix) {}

  /// Those with counters or waiters, in no useful order, while `visit` returns true.
  void for_each(const std::function<bool(const SignalState&)>& visit);

  /// Nothing if it has neither counters nor waiters.
  std::optional<SignalState> read(const SignalName& name, std::uint64_t max_waiters);

  /// The waiters that expire first, of all signals.
  std::vector<WaiterState> first_waiters(std::uint64_t limit);

  /// The signal that someone means who may have left out its space. Throws Error if that could be several.
  SignalName name_for(const std::string& id, const std::optional<std::string>& space);

  /// The counter that someone means who names none; empty for the total. Throws Error if that could be several.
  std::string counter_for(const SignalName& name);

  /// As the first waiter on the total sees them, if there is one.
  waiting::Counters counters_in_total(const SignalName& name);

 private:
  WaiterState state_of(waiting::ParkedWaiter parked);

  const StoredFlow& flow_;
  TableView table_;
};

}  // namespace sluice::admin
