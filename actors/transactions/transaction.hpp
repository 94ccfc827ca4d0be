#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/transactions/cluster_message.hpp>
#include <sluice/actors/transactions/queue_state.hpp>
#include <sluice/flows/session/outcome.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::transactions {

/// What happened to one parcel of input.
struct InputProgress {
  QueueState* queue;
  std::string key;
  Batch taken;
  std::optional<store::Cursor> cursor;  ///< nothing when the parcel is finished
  bool had_cursor = false;
  bool is_forwarded = false;  ///< the processor was done with these before, and has only sent them on now
  Load credit;                ///< for the queue's producer

  /// All that is left of the parcel is taken.
  static InputProgress all_of(QueueState& queue, const store::QueueEntry& parcel);
};

struct Delivery {
  QueueState* queue;
  store::QueueEntry entry;
  bool is_retry = false;    ///< its flowfiles were taken from this queue, and go back as they were
  bool is_relayed = false;  ///< they only go on with a move that began earlier
};

/// Flowfiles that leave the flow, other than as dead letters.
struct Drop {
  enum class Kind { terminated, expired, purged };

  Kind kind;
  std::string processor;     ///< that sent them, or was to get them
  std::string relationship;  ///< or else `expired` or `purged`
  Batch batch;
};

/// Dead letters that are taken out of the store.
struct DeadLetterRemoval {
  std::uint64_t sequence;
  store::DeadLetters taken;
  std::shared_ptr<const Batch> rest;  ///< stays, unless it is null
  bool is_replay;                     ///< the transaction also delivers them
};

/// A note for another member of the cluster.
struct OutboundMessage {
  MemberId to;
  ClusterMessage message;
  Batch payload;
};

/// A note that has come from another member, or come back because its own has left.
struct InboundMessage {
  MemberId from;
  MemberId to;
  ClusterMessage message;
  Batch payload;
  std::optional<cluster::Departure> departure;  ///< of `to`
  std::string damage;                           ///< why its cargo is not whole, if so
};

/// Flowfiles that leave for another node or come from one, for their history.
struct NodeTransfer {
  bool is_sent;
  std::string processor;  ///< that is to get them
  std::string details;
  Batch batch;
};

/// Changes that commit together. Most are one run of a processor. Between them its parts tell the whole lineage: what
/// was taken, what was born of it, and where each went.
struct Transaction {
  std::optional<std::size_t> node;
  Duration busy{};
  session::Outcome outcome;

  std::vector<InputProgress> progress;
  std::vector<Delivery> deliveries;
  std::vector<Drop> drops;
  std::vector<store::DeadLetters> dead_letters;
  std::vector<DeadLetterRemoval> dead_letter_removals;
  std::vector<std::pair<QueueState*, Batch>> parked;
  std::vector<std::pair<QueueState*, Batch>> unparked;
  std::vector<Uuid> finished_parents;  ///< flowfiles that will be split no further
  std::vector<store::StagedChanges> tables;

  // In a cluster.
  std::vector<OutboundMessage> outbound;
  std::vector<InboundMessage> inbound;
  std::vector<NodeTransfer> transfers;
  QueueState* transit = nullptr;  ///< gains the shipments' cargo, and loses `confirmed`
  Load confirmed;
  /// By relationship: what the run sent, but must wait until another node has its signals.
  std::vector<Batch> withheld;
  /// Changes to a `primary_only` processor's state. A source's deliveries wait until the cluster has them.
  std::optional<note::State> cluster_state;
  std::vector<store::DeadLetters> inherited_dead_letters;

  /// Leased parcels that go back to their queues. They are stored already.
  std::vector<Delivery> returns;

  /// The committer calls this when it has room for more,
  std::function<void()> on_accepted;
  /// and this when all up to here is synced.
  std::function<void()> on_committed;
  bool is_urgent = true;  ///< for `on_committed`

  /// Adds the batch to a queue, in parcels like `model`: one if it is `due` later, or else one for each rank that the
  /// queue's prioritizers give.
  void deliver(QueueState& queue, const Batch& batch, const store::QueueEntry& model = {},
               std::optional<TimePoint> due = {});

  /// The same, with Delivery::is_relayed.
  void relay(QueueState& queue, const Batch& batch, const store::QueueEntry& model = {},
             std::optional<TimePoint> due = {});
};

}  // namespace sluice::transactions
