#pragma once

#include <unordered_set>

#include <sluice/actors/admin/repairs.hpp>

namespace sluice::admin {

/// Takes the selected flowfiles out of one queue, and moves or purges them. Repairs uses it.
class Removal {
 public:
  static constexpr std::size_t bytes_per_commit = mebibytes(4).bytes;

  /// The queues must be the editor's. If `to` is null, it purges.
  Removal(const StoredFlow& flow, StoreEditor& editor, transactions::QueueState& from, transactions::QueueState* to,
          Selection selection)
      : flow_(flow), editor_(editor), from_(from), to_(to), selection_(std::move(selection)) {}

  RepairResult run();

 private:
  void take_from(const store::QueueEntry& entry, transactions::Transaction& transaction);
  void take_waiters();
  void take_holds();
  void take_ancestors();
  void take_bins(const std::string& prefix);

  void dispose(const Batch& batch, transactions::Transaction& transaction);

  /// Adds parked flowfiles to what the next commit removes. Returns whether that commit is due.
  bool unpark(const Siblings& flowfiles);
  void commit_unparked(store::StagedChanges changes = {});

  const StoredFlow& flow_;
  StoreEditor& editor_;
  transactions::QueueState& from_;
  transactions::QueueState* to_;
  Selection selection_;
  RepairResult repaired_;

  std::vector<transactions::InboundMessage> withdrawals_;
  Batch unparked_;
  std::unordered_set<const Traits*> unparked_traits_;
  std::size_t unparked_bytes_ = 0;
};

}  // namespace sluice::admin
