#pragma once

// The groups of a BatchSink: flowfiles that must be written in one transaction.
//
// They wait in the processor's state, in the bins that a merge uses, so the commands that show, purge and move a
// merge's bins do the same for them. A bin closes when its group is complete or has failed. Runs without input then
// write the closed bins, and release their members as room allows. A page of members is all that is in memory.

#include <cstddef>
#include <optional>

#include <sluice/actors/processors/drivers/batch_task.hpp>
#include <sluice/flows/sdk/merging/bin_store.hpp>

namespace sluice::processors {

/// For one call of the driver. What it is given must outlive it.
class BatchGroups {
 public:
  BatchGroups(const BatchSink& sink, BatchTask& task, DriverRun& run);

  /// Whether the flowfile can be written without waiting for others.
  static bool stands_alone(const BatchSink& sink, const FlowFile& flowfile);

  /// Parks the next flowfiles for as long as they are members, or refuses the first.
  BatchDecision park(UpcomingInput input);

  bool has_closed() const { return bins_.front().has_value(); }

  /// Closes the groups that have failed, and works on the closed ones while there is room and time.
  void tend();

  /// When tend() is due, if ever.
  std::optional<TimePoint> tend_at();

 private:
  void close_failed();
  void fill(BatchFiller& batch) const;
  std::optional<BatchDecision> recall(const Bin& bin);
  bool release(Bin bin, BatchDecision decision);

  const BatchSink& sink_;
  BatchTask& task_;
  DriverRun& run_;
  BinStore bins_;
  std::optional<ReceiptIndex> last_committed_;  ///< of BatchTask::last_committed(), once it is needed
};

}  // namespace sluice::processors
