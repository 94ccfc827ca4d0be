#pragma once

// What lets a BatchSink write each flowfile exactly once: the receipts of its batches whose flowfiles are still queued.
//
// A receipt is stored, in doubt, before the other side commits. A verdict then erases it, or marks it as committed.
// Each flowfile leaves it in the transaction that routes that flowfile, and it ends with the last.
//
// Only the processor's actor changes the ledger, so the changes reach the disk in the order in which they were made. A
// run reads a snapshot, and returns a LedgerUpdate. docs/internals/disk-format.md describes the records.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/storage/store/store.hpp>

namespace sluice::processors {

/// One batch, as the other side can be asked about it.
struct Receipt {
  /// Flowfiles that have one seed and consecutive serials, and were written one after another.
  struct Run {
    Uuid seed;
    std::uint64_t serial = 0;  ///< of the first
    std::uint64_t count = 0;
    std::uint64_t index = 0;  ///< of the first, in the batch
  };

  Uuid id;
  Uuid task;
  std::string bytes;  ///< from BatchSink::Writer::prepare()
  bool is_committed = false;
  std::vector<Run> flowfiles;  ///< that have yet to be routed, by their index
};

/// What one run has learned and done.
struct LedgerUpdate {
  struct Verdict {
    Uuid receipt;
    bool has_committed;
  };
  /// The flowfiles with the indexes from `first` up to, but without, `end`.
  struct Routed {
    Uuid receipt;
    std::uint64_t first;
    std::uint64_t end;
  };

  std::vector<Verdict> verdicts;
  std::vector<Routed> routed;
  std::shared_ptr<const Receipt> prepared;
  std::optional<Uuid> task_id;  ///< to be stored, as that of a prepared receipt is
};

/// Finds the receipt that covers a flowfile.
class ReceiptIndex {
 public:
  /// A flowfile's place in a receipt.
  struct Cover {
    std::shared_ptr<const Receipt> receipt;
    std::uint64_t index;
    std::uint64_t count;  ///< of it and those with the next serials and the next indexes
  };

  void add(const std::shared_ptr<const Receipt>& receipt);
  bool empty() const { return runs_.empty(); }
  std::optional<Cover> find(const Uuid& seed, std::uint64_t serial) const;

 private:
  std::map<std::pair<Uuid, std::uint64_t>, Cover> runs_;  ///< by seed and first serial
};

/// Not thread-safe.
class ReceiptLedger {
 public:
  ReceiptLedger(const store::Store& store, std::string prefix);

  /// The id for the task with that number: the stored one if any, or else `fresh`. A second call is for a task that
  /// replaces an abandoned one, which may still be writing. That always gets `fresh`.
  Uuid name_task(std::size_t number, const Uuid& fresh);

  /// The ids of all tasks that have been stored, whether or not the sink still has that many.
  std::vector<Uuid> stored_ids() const;

  /// All receipts but those of the batches that tasks are about to commit.
  std::vector<std::shared_ptr<const Receipt>> snapshot() const;

  /// Call it after each run. A verdict counts only for a receipt that is still in doubt: once its own task has had an
  /// answer it writes again, and the other side may forget that receipt while another task is asking about it.
  void apply(std::size_t task, const LedgerUpdate& update, store::Changes& changes);

  bool empty() const { return receipts_.empty(); }
  void clear(store::Changes& changes);

 private:
  struct TaskSlot {
    std::optional<Uuid> stored_id;
    bool is_named = false;
    std::optional<Uuid> prepared;  ///< the receipt that it is about to commit
  };

  std::string receipt_key(const Uuid& id) const;
  void store_id(std::size_t task, const Uuid& id, store::Changes& changes);

  std::string prefix_;
  std::map<Uuid, std::shared_ptr<const Receipt>> receipts_;
  std::map<std::size_t, TaskSlot> tasks_;
};

}  // namespace sluice::processors
