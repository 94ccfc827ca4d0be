#pragma once

#include <sluice/actors/admin/repairs.hpp>

namespace sluice::inspection {

/// Takes the selected flowfiles out of one place, and delivers or purges them.
class Removal {
 public:
  static constexpr std::size_t bytes_per_commit = mebibytes(4).bytes;

  /// The places are the editor's. With no `to` it purges.
  Removal(const StoredFlow& flow, Editor& editor, Place& from, Place* to, Selection selection)
      : flow_(flow), editor_(editor), from_(from), to_(to), selection_(std::move(selection)) {}

  Repaired run();

 private:
  void take_from(const Parcel& parcel, Transaction& transaction);
  void take_waiters();
  void take_holds();
  void take_ancestors();
  void take_bins(const std::string& prefix);

  void dispose(const Batch& batch, Transaction& transaction);

  /// Adds to what the next commit takes out of the parking, and returns whether that is due.
  bool unpark(const Siblings& flowfiles);
  void commit_unparked(StagedChanges changes = {});

  const StoredFlow& flow_;
  Editor& editor_;
  Place& from_;
  Place* to_;
  Selection selection_;
  Repaired repaired_;

  std::vector<Consignment> withdrawals_;
  Batch unparked_;
  std::size_t unparked_bytes_ = 0;
};

}  // namespace sluice::inspection
