#pragma once

// Signals across nodes. All signals of a lineage belong to the primary of the term in which the lineage began: their
// owner. So a dead owner holds up only the work of its own terms, and counts that belong together are on one node. A
// former primary transfers all its signals to one later term, and forwards there whatever arrives for them afterwards.
//
// A waiting flowfile stays on its own node, and the owner holds a proxy for it. Notify's output is held until the owner
// has stored its counts, or else a later count could overtake an earlier one.

#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/waiting/descendants/descendant_tracker.hpp>
#include <sluice/flows/waiting/signals/signal_table.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::signals {

/// The part of WaitCoordinator that deals with other members: it adds outbound messages to a transaction, and acts on
/// the inbound ones. Not thread-safe.
class SignalRouter {
 public:
  /// `table` is of `cluster_prefix`. All must outlive it.
  SignalRouter(store::MembershipRecord membership, Table& table, const store::Topology& topology,
               transactions::QueueStates& queues, waiting::SignalTable& signals, waiting::DescendantTracker& tracker);

  const store::MembershipRecord& membership() const { return membership_; }
  Table& table() { return table_; }

  /// Takes the transaction's signals, waiters, state and inbound messages where they belong.
  void apply(transactions::Transaction& transaction, TimePoint now, waiting::SignalTable::Effects& effects);

  /// Adds a bounded part of the SignalTable, as messages for the latest of the successors. Returns false if there was
  /// nothing left.
  bool transfer_signals(transactions::Transaction& transaction, TimePoint now);

  /// For the transaction that takes held waiters out by hand, so that their proxies use up no signal.
  transactions::InboundMessage withdrawal(const std::string& hold_key, const Batch& taken) const;

  /// For a proxy that the SignalTable has released.
  void answer(const waiting::Release& release, transactions::Transaction& transaction);

  /// Tells the DescendantTracker of the payloads that leave and arrive.
  void count_payloads(transactions::Transaction& transaction);

 private:
  class InboundHandler;

  Uuid new_ticket();
  void hold(const Uuid& ticket, std::uint64_t number, const store::HeldBatch& hold);
  void send_counts(transactions::Transaction& transaction, TimePoint now, waiting::SignalTable::Effects& effects);
  void send_waiter(waiting::ParkedWaiter parked, Term owner, transactions::Transaction& transaction);
  void withdraw_proxies(const transactions::message::Withdrawal& withdrawal, TimePoint now);
  void send_state(transactions::Transaction& transaction);
  void reply(const Uuid& ticket, transactions::ClusterMessage message, transactions::Transaction& transaction);
  void release(const transactions::message::Answer& answer, transactions::Transaction& transaction);
  void release(const transactions::message::Released& released, transactions::Transaction& transaction);
  transactions::QueueState& parking_of(const std::string& processor) {
    return queues_.at(QueueName::Kind::parked, processor);
  }

  const store::MembershipRecord membership_;
  Table& table_;
  const store::Topology& topology_;
  transactions::QueueStates& queues_;
  waiting::SignalTable& signals_;
  waiting::DescendantTracker& descendants_;
};

}  // namespace sluice::signals
