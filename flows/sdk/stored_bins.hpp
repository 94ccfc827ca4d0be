#pragma once

// How the engine and its commands reach the flowfiles that wait in the bins of a merging processor, while that
// processor is not running: to show them, to purge them, or to move them to another node. The layout of the bins in the
// state stays private to sdk/merging/. A type whose state has that layout says so in Spec::keeps_bins.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/model/table.hpp>

namespace sluice {

class BinStore;

/// What is shown of an open bin.
struct BinSummary {
  Load load;
  TimePoint opened;
  std::optional<FlowFile> first;
  std::optional<std::uint64_t> fragments;  ///< how many make the whole, if it reassembles a split
  std::string missing;                     ///< the indexes of those that have not come, as `3, 7-9`
};

/// Summaries of the oldest `most` open bins in a processor's state, which it does not change.
std::vector<BinSummary> summarize_open_bins(Table& state, std::uint64_t most);

/// Takes flowfiles out of the bins in a processor's state. The table must outlive it. Not thread-safe.
class StoredBins {
 public:
  explicit StoredBins(Table& state);
  ~StoredBins();

  bool empty() const;

  /// Removes the oldest open bin, and returns its members. Nothing if no bin is open, or one is being merged.
  std::optional<Batch> take_open_bin();

  /// Removes all bins, and passes each group of flowfiles to `take` as soon as it is out of the state. `take` may
  /// save() and commit. If the work is cut short after that, the processor fails the rest of that bin, and does not
  /// merge it.
  void take_all(const std::function<void(const Siblings&)>& take);

  /// Makes the table consistent. Call it before each commit of the table's changes.
  void save();

 private:
  std::unique_ptr<BinStore> bins_;
};

}  // namespace sluice
