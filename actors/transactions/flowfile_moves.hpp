#pragma once

// The part of a Transaction that says where flowfiles came from and where they went. The queue totals, the statistics,
// the descendant counts and the provenance events are all derived from it.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/actors/transactions/queue_state.hpp>

namespace sluice::transactions {

/// How far the consumer of a queue has got with one entry.
struct InputProgress {
  QueueState* queue;
  std::string key;                      ///< of the entry
  Batch taken;                          ///< the flowfiles that leave the queue with this transaction
  std::optional<store::Cursor> cursor;  ///< where the consumer continues; nothing if the entry is finished
  bool had_cursor = false;              ///< an earlier transaction has stored a cursor for the entry
  bool is_forwarded = false;  ///< the processor had handled these before it parked them, and now only sends them on
  Load credit;                ///< the room that the queue's producer gets back
  bool is_direct = false;     ///< it takes all of a direct delivery, and the producer has its credit already

  /// Takes all that is left of the entry.
  static InputProgress all_of(QueueState& queue, const store::QueueEntry& entry);
};

/// An entry that goes into a queue.
struct Delivery {
  QueueState* queue;
  store::QueueEntry entry;
  bool is_retry = false;    ///< its flowfiles were taken from this queue, and go back unchanged
  bool is_relayed = false;  ///< it continues a move that provenance has recorded already
  bool is_direct = false;   ///< the consumer has taken it already, so it is neither stored nor queued
};

/// Flowfiles that leave the flow, other than as dead letters.
struct Drop {
  enum class Kind { terminated, expired, purged };

  Kind kind;
  std::string processor;     ///< that sent them, or that they were queued for
  std::string relationship;  ///< the terminated one, or else `expired` or `purged`
  Batch batch;
};

/// Dead letters that are purged or replayed.
struct DeadLetterRemoval {
  std::uint64_t sequence;  ///< under which they are stored
  store::DeadLetters taken;
  std::shared_ptr<const Batch> rest;  ///< the dead letters that stay under that sequence, or null
  bool is_replay;                     ///< the transaction also delivers `taken`
};

struct FlowFileMoves {
  std::vector<InputProgress> progress;
  std::vector<Delivery> deliveries;
  std::vector<Drop> drops;
  std::vector<store::DeadLetters> dead_letters;
  std::vector<DeadLetterRemoval> dead_letter_removals;
  std::vector<std::pair<QueueState*, Batch>> parked;
  std::vector<std::pair<QueueState*, Batch>> unparked;

  /// Leased entries that go back to their queues. They are stored already, so they change nothing on the disk.
  std::vector<Delivery> returns;

  /// Adds the batch to a queue, in entries that are copies of `model`: one entry if it is `due` later, and otherwise
  /// one for each rank that the queue's prioritizers give.
  void deliver(QueueState& queue, const Batch& batch, const store::QueueEntry& model = {},
               std::optional<TimePoint> due = {});

  /// Like deliver(), and sets Delivery::is_relayed.
  void relay(QueueState& queue, const Batch& batch, const store::QueueEntry& model = {},
             std::optional<TimePoint> due = {});
};

}  // namespace sluice::transactions
