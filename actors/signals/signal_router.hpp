#pragma once

// Signals across nodes. All signals of a lineage are kept by the primary of the term in which it began. So a dead
// keeper holds up only the work of its own terms, and counts that belong together are never kept apart. A former
// primary hands all that it has to one later term, and passes on there whatever comes for it afterwards.
//
// Flowfiles stay where they are. A waiter is held while a stand-in waits at the keeper, and what Notify sends on is
// held until the keeper has its counts, or else a later count could overtake an earlier one.

#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/waiting/descendants/descendant_tracker.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::signals {

/// The part of WaitCoordinator that deals with other members: it adds notes to a transaction, and acts on those that
/// came.
class SignalRouter {
 public:
  /// `table` is of `cluster_prefix`. All must outlive it.
  SignalRouter(store::MembershipRecord standing, Table& table, const store::Topology& topology,
               transactions::QueueStates& places, waiting::SignalTable& book, waiting::DescendantTracker& census);

  const store::MembershipRecord& membership() const { return standing_; }
  Table& table() { return table_; }

  /// Takes the transaction's signals, waiters, state and consignments where they belong.
  void apply(transactions::Transaction& transaction, TimePoint now, waiting::SignalTable::Effects& effects);

  /// Adds a bounded part of the book, for the last successor. Returns false if there was nothing left.
  bool transfer_signals(transactions::Transaction& transaction, TimePoint now);

  /// For the transaction that takes held waiters out by hand, so that their stand-ins use up no signal.
  transactions::InboundMessage withdrawal(const std::string& hold_key, const Batch& taken) const;

  /// For a stand-in that the book has released.
  void answer(const waiting::Release& release, transactions::Transaction& transaction);

  /// Notes in the census the cargo that leaves and comes.
  void count_payloads(transactions::Transaction& transaction);

 private:
  class Opening;

  Uuid new_ticket();
  void hold(const Uuid& ticket, std::uint64_t number, const store::HeldBatch& hold);
  void send_counts(transactions::Transaction& transaction, TimePoint now, waiting::SignalTable::Effects& effects);
  void send_waiter(waiting::ParkedWaiter parked, Term keeper, transactions::Transaction& transaction);
  void send_state(transactions::Transaction& transaction);
  void reply(const Uuid& ticket, transactions::ClusterMessage note, transactions::Transaction& transaction);
  void release(const transactions::note::Answer& answer, transactions::Transaction& transaction);
  void release(const transactions::note::Released& released, transactions::Transaction& transaction);
  transactions::QueueState& parking_of(const std::string& processor) {
    return places_.at(QueueName::Kind::parked, processor);
  }

  const store::MembershipRecord standing_;
  Table& table_;
  const store::Topology& topology_;
  transactions::QueueStates& places_;
  waiting::SignalTable& book_;
  waiting::DescendantTracker& census_;
};

}  // namespace sluice::signals
