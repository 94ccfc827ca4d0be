#pragma once

#include <functional>
#include <utility>

#include <sluice/actors/commit/flowfile_trackers.hpp>
#include <sluice/actors/signals/wait_coordinator.hpp>

namespace sluice {

/// Changes a store on which no flow is running, with the same transactions and the same bookkeeping as a flow's.
class StoreEditor {
 public:
  /// All must outlive it.
  StoreEditor(Store& store, const Topology& topology, Environment& environment, spdlog::logger& logger);

  Store& store() { return store_; }
  QueueStates& queues() { return places_; }
  WaitCoordinator& wait_coordinator() { return waiting_; }

  /// For a store that is borrowed from an engine, whose flow goes on afterwards.
  void set_trackers(FlowFileTrackers trackers) { trackers_ = std::move(trackers); }

  /// Returns when it is synced, with its provenance events.
  void commit(Transaction transaction);

  /// Hands each parcel that is in the queue now to `change`, and commits what that adds to the transaction, a bounded
  /// amount at a time.
  void for_each_entry(const QueueState& queue, const std::function<void(const QueueEntry&, Transaction&)>& change);

  /// Takes out of the queue, and returns, all of the parcel but a flowfile on which a job is under way.
  static Batch take_unstarted(const QueueEntry& parcel, QueueState& queue, Transaction& transaction);

  /// Moves all that a connection holds, as it is, to one of the flow with the same consumer.
  void move_connection(const std::string& old_name, const std::string& new_name);

  /// Sorts anew each queue whose prioritizers have changed. It may be cut short and repeated.
  void reorder_queues();

 private:
  Store& store_;
  const Topology& topology_;
  Environment& environment_;
  spdlog::logger& logger_;
  QueueStates places_;
  WaitCoordinator waiting_;
  FlowFileTrackers trackers_;
};

}  // namespace sluice
