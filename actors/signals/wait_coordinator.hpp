#pragma once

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

/// Signals and descendant counts. It adds to a transaction the counts that it changes and the flowfiles that it
/// releases, which go to the inbox of the processor that parked them. Transactions must commit in the order in which
/// it saw them.
class WaitCoordinator {
 public:
  WaitCoordinator(const store::Store& store, const store::Topology& topology, transactions::QueueStates& places,
                  Duration signal_retention, spdlog::logger& logger);

  /// Whether it must see every transaction, and not only those with signals.
  bool counts_descendants() const { return counts_descendants_; }

  /// Returns whether next_work() may have changed.
  bool apply(transactions::Transaction& transaction, TimePoint now);

  /// When there is something to do that no transaction brings. Passes over deadlines before `from`.
  std::optional<TimePoint> next_work(TimePoint from) const;

  /// A bounded part of the work that is due.
  transactions::Transaction work(TimePoint from, TimePoint now);

  /// For changes by hand, which the next transaction takes along.
  waiting::SignalTable& signals() { return book_; }
  waiting::DescendantTracker& descendants() { return census_; }
  SignalRouter* exchange() { return exchange_ ? &*exchange_ : nullptr; }  ///< null outside a cluster
  void add_effects(waiting::SignalTable::Effects& effects, transactions::Transaction& transaction);

  void forget_committed();

 private:
  WaitCoordinator(const store::Store& store, const store::Topology& topology, transactions::QueueStates& places,
                  Duration signal_retention, spdlog::logger& logger,
                  const std::optional<store::MembershipRecord>& standing);

  waiting::DescendantTracker::Paths paths();
  void add_effects(waiting::DescendantTracker::Effects& effects, transactions::Transaction& transaction);
  void deliver(const std::vector<waiting::Release>& releases, transactions::Transaction& transaction);
  void count(transactions::Transaction& transaction, TimePoint now);
  void finish(transactions::Transaction& transaction, TimePoint now);

  const store::Topology& topology_;
  transactions::QueueStates& places_;
  spdlog::logger& logger_;
  store::StagedTable signal_table_;
  store::StagedTable census_table_;
  store::StagedTable cluster_table_;
  waiting::SignalTable book_;
  waiting::DescendantTracker census_;
  std::optional<SignalRouter> exchange_;
  bool counts_descendants_;

  /// For each merge that reassembles, by station, whether it is that merge or leads to it.
  std::map<std::string, std::vector<bool>> upstream_;
  std::vector<bool> is_in_cycle_;
};

}  // namespace sluice::signals
