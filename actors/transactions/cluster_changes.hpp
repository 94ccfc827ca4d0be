#pragma once

// The part of a Transaction that concerns other members of a cluster. It is empty on a single node.

#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/transactions/cluster_message.hpp>
#include <sluice/actors/transactions/departure.hpp>
#include <sluice/actors/transactions/queue_state.hpp>

namespace sluice::transactions {

/// A message for another member. It is committed to that member's outbox, and sent from there.
struct OutboundMessage {
  MemberId to;
  ClusterMessage message;
  Batch payload;
};

/// A message that has come from another member, or that has come back because its recipient has left the cluster.
struct InboundMessage {
  MemberId from;
  MemberId to;
  ClusterMessage message;
  Batch payload;
  std::optional<Departure> departure;  ///< of `to`, for a message that has come back
  std::string damage;                  ///< why the payload is not intact, or empty
};

/// Flowfiles that leave for another node or come from one. Only provenance reads this.
struct NodeTransfer {
  bool is_sent;
  std::string processor;  ///< that they are queued for
  std::string details;
  Batch batch;
};

struct ClusterChanges {
  std::vector<OutboundMessage> outbound;
  std::vector<InboundMessage> inbound;
  std::vector<NodeTransfer> transfers;

  /// Counts the flowfiles in the outboxes. It gains the payloads of `outbound`, and loses `confirmed`.
  QueueState* transit = nullptr;
  Load confirmed;

  /// By relationship: flowfiles that the run sent, but that must wait until another node has stored their signals.
  std::vector<Batch> withheld;

  /// Changes to a `primary_only` processor's state. A source's deliveries wait until the cluster has stored them.
  std::optional<message::State> primary_state;

  /// The dead letters of a member that is draining to this one.
  std::vector<store::DeadLetters> inherited_dead_letters;
};

}  // namespace sluice::transactions
