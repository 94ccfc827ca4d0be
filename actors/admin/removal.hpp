#pragma once

#include <sluice/actors/admin/repairs.hpp>

namespace sluice::admin {

/// Takes the selected flowfiles out of one place, and delivers or purges them.
class Removal {
 public:
  static constexpr std::size_t bytes_per_commit = mebibytes(4).bytes;

  /// The places are the editor's. With no `to` it purges.
  Removal(const StoredFlow& flow, StoreEditor& editor, transactions::QueueState& from, transactions::QueueState* to,
          Selection selection)
      : flow_(flow), editor_(editor), from_(from), to_(to), selection_(std::move(selection)) {}

  RepairResult run();

 private:
  void take_from(const store::QueueEntry& parcel, transactions::Transaction& transaction);
  void take_waiters();
  void take_holds();
  void take_ancestors();
  void take_bins(const std::string& prefix);

  void dispose(const Batch& batch, transactions::Transaction& transaction);

  /// Adds to what the next commit takes out of the parking, and returns whether that is due.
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
  std::size_t unparked_bytes_ = 0;
};

}  // namespace sluice::admin
