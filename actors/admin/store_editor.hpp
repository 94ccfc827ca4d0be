#pragma once

// Changes a store on which no flow is running, for repairs and for changes of the flow. It commits the same
// transactions as a running flow, so the queue totals, signals, descendant counts and provenance stay right.

#include <functional>
#include <utility>

#include <sluice/actors/commit/flowfile_trackers.hpp>
#include <sluice/actors/signals/wait_coordinator.hpp>

namespace sluice::admin {

/// Not thread-safe.
class StoreEditor {
 public:
  /// All must outlive it.
  StoreEditor(store::Store& store, const store::Topology& topology, Environment& environment, spdlog::logger& logger);

  store::Store& store() { return store_; }
  transactions::QueueStates& queues() { return queues_; }
  signals::WaitCoordinator& wait_coordinator() { return coordinator_; }

  /// For a store that is borrowed from an engine, whose flow goes on afterwards.
  void set_trackers(commit::FlowFileTrackers trackers) { trackers_ = std::move(trackers); }

  /// Returns when it is synced, with its provenance events.
  void commit(transactions::Transaction transaction);

  /// Calls `change` for each entry that is in the queue now, and commits what that adds to the transaction, a bounded
  /// amount at a time.
  void for_each_entry(const transactions::QueueState& queue,
                      const std::function<void(const store::QueueEntry&, transactions::Transaction&)>& change);

  /// Takes the entry's flowfiles out of the queue and returns them. A flowfile that a processor has half finished
  /// stays.
  static Batch take_unstarted(const store::QueueEntry& entry, transactions::QueueState& queue,
                              transactions::Transaction& transaction);

  /// Moves all entries of a connection, unchanged, to a connection of the flow that has the same consumer.
  void move_connection(const std::string& old_name, const std::string& new_name);

  /// Sorts each queue whose prioritizers have changed. If that is interrupted, the next call finishes it.
  void reorder_queues();

 private:
  store::Store& store_;
  const store::Topology& topology_;
  Environment& environment_;
  spdlog::logger& logger_;
  transactions::QueueStates queues_;
  signals::WaitCoordinator coordinator_;
  commit::FlowFileTrackers trackers_;
};

}  // namespace sluice::admin
