#pragma once

// Closes the bins of a merge, and says why in `merge.reason`. BinFiller decides when a flowfile fills its bin, and this
// class when a bin is due for another reason. Only Merger and BinFiller use it.

#include <optional>
#include <string_view>

#include <sluice/flows/sdk/merging/bin_rules.hpp>
#include <sluice/flows/sdk/merging/bin_store.hpp>

namespace sluice {

/// The values of `merge.reason`.
namespace merge_reason {
inline constexpr std::string_view full_by_count = "MAX_ENTRIES_THRESHOLD_REACHED";
inline constexpr std::string_view full_by_size = "MAX_BYTES_THRESHOLD_REACHED";
inline constexpr std::string_view full_enough = "MIN_THRESHOLDS_REACHED";
inline constexpr std::string_view terminated = "BIN_TERMINATION_SIGNAL";
inline constexpr std::string_view evicted = "BIN_MANAGER_FULL";
inline constexpr std::string_view too_old = "TIMEOUT";
inline constexpr std::string_view too_large = "UNSET";
inline constexpr std::string_view exhausted = "FRAGMENTS_MISSING";
}  // namespace merge_reason

/// A bin's `merge.reason` in the words of `merge.completion.reason`.
std::string_view completion_reason(std::string_view reason);

/// Valid for one call of the processor.
class BinCloser {
 public:
  BinCloser(const BinRules& rules, BinStore& bins, Step& step) : rules_(rules), bins_(bins), step_(step) {}

  /// `stored` is the bin as it was last stored, or null. `why` ends the sentence that tells of missing fragments.
  void close(Bin bin, const Bin* stored, std::string_view reason, std::string_view why = "its bin was closed early");

  /// Closes one bin if too many are open, and returns whether it did.
  bool evict();

  /// Deals with one bin that a notice, its age or a pause in the input has made due. Returns false if there is none.
  bool close_next(bool is_drained);

  /// When the oldest bin will be too old.
  std::optional<TimePoint> deadline();

 private:
  const BinRules& rules_;
  BinStore& bins_;
  Step& step_;
};

}  // namespace sluice
