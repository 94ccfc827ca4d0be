#pragma once

#include <functional>
#include <utility>

#include <sluice/actors/commit/flowfile_trackers.hpp>
#include <sluice/actors/signals/wait_coordinator.hpp>

namespace sluice::admin {

/// Changes a store on which no flow is running, with the same transactions and the same bookkeeping as a flow's.
class StoreEditor {
 public:
  /// All must outlive it.
  StoreEditor(store::Store& store, const store::Topology& topology, Environment& environment, spdlog::logger& logger);

  store::Store& store() { return store_; }
  transactions::QueueStates& queues() { return places_; }
  signals::WaitCoordinator& wait_coordinator() { return waiting_; }

  /// For a store that is borrowed from an engine, whose flow goes on afterwards.
  void set_trackers(commit::FlowFileTrackers trackers) { trackers_ = std::move(trackers); }

  /// Returns when it is synced, with its provenance events.
  void commit(transactions::Transaction transaction);

  /// Hands each parcel that is in the queue now to `change`, and commits what that adds to the transaction, a bounded
  /// amount at a time.
  void for_each_entry(const transactions::QueueState& queue,
                      const std::function<void(const store::QueueEntry&, transactions::Transaction&)>& change);

  /// Takes out of the queue, and returns, all of the parcel but a flowfile on which a job is under way.
  static Batch take_unstarted(const store::QueueEntry& parcel, transactions::QueueState& queue,
                              transactions::Transaction& transaction);

  /// Moves all that a connection holds, as it is, to one of the flow with the same consumer.
  void move_connection(const std::string& old_name, const std::string& new_name);

  /// Sorts anew each queue whose prioritizers have changed. It may be cut short and repeated.
  void reorder_queues();

 private:
  store::Store& store_;
  const store::Topology& topology_;
  Environment& environment_;
  spdlog::logger& logger_;
  transactions::QueueStates places_;
  signals::WaitCoordinator waiting_;
  commit::FlowFileTrackers trackers_;
};

}  // namespace sluice::admin
