#pragma once

// Applies transactions to the signals of Wait and Notify, and to the counts of descendants. It adds to each transaction
// the counts that change and the flowfiles that are released, which go to the inbox of the processor that parked them.
// SignalStore uses it for a running flow, and StoreEditor for repairs.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/signals/signal_router.hpp>
#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/waiting/descendants/descendant_tracker.hpp>
#include <sluice/flows/waiting/signals/signal_table.hpp>

namespace spdlog {
class logger;
}

namespace sluice::signals {

/// Not thread-safe. Transactions must commit in the order in which it saw them.
class WaitCoordinator {
 public:
  WaitCoordinator(const store::Store& store, const store::Topology& topology, transactions::QueueStates& queues,
                  Duration signal_retention, Environment& environment, spdlog::logger& logger);

  /// Whether it must see every transaction, and not only those with signals.
  bool counts_descendants() const { return counts_descendants_; }

  /// Returns whether next_work() may have changed.
  bool apply(transactions::Transaction& transaction, TimePoint now);

  /// The next time at which work() has something to do, such as an expiry. Deadlines before `from` are ignored.
  std::optional<TimePoint> next_work(TimePoint from) const;

  /// Does a bounded part of the work that is due, and returns the transaction for it.
  transactions::Transaction work(TimePoint from, TimePoint now);

  /// For repairs. What is changed through these is committed with the next transaction that passes apply().
  waiting::SignalTable& signals() { return signals_; }
  waiting::DescendantTracker& descendants() { return descendants_; }
  SignalRouter* exchange() { return router_ ? &*router_ : nullptr; }  ///< null outside a cluster
  void add_effects(waiting::SignalTable::Effects& effects, transactions::Transaction& transaction);

  void forget_committed();

 private:
  WaitCoordinator(const store::Store& store, const store::Topology& topology, transactions::QueueStates& queues,
                  Duration signal_retention, Environment& environment, spdlog::logger& logger,
                  const std::optional<store::MembershipRecord>& membership);

  waiting::DescendantTracker::Paths paths();
  void add_effects(waiting::DescendantTracker::Effects& effects, transactions::Transaction& transaction);
  void deliver(const std::vector<waiting::Release>& releases, transactions::Transaction& transaction);
  void count(transactions::Transaction& transaction, TimePoint now);
  void finish(transactions::Transaction& transaction, TimePoint now);

  const store::Topology& topology_;
  transactions::QueueStates& queues_;
  spdlog::logger& logger_;
  store::StagedTable signal_table_;
  store::StagedTable descendant_table_;
  store::StagedTable cluster_table_;
  waiting::SignalTable signals_;
  waiting::DescendantTracker descendants_;
  std::optional<SignalRouter> router_;
  bool counts_descendants_;

  /// For each merge that defragments, and by node: whether that node is the merge or leads to it.
  std::map<std::string, std::vector<bool>> upstream_;
  std::vector<bool> is_in_cycle_;
};

}  // namespace sluice::signals
