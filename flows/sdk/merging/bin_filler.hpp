#pragma once

// Decides which bin each flowfile of a merge joins, and when a bin closes. Only Merger uses it.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/merging/bin_rules.hpp>
#include <sluice/flows/sdk/merging/bin_store.hpp>

namespace sluice {

/// What a merge of records must know of a flowfile to choose its bin.
struct RecordCount {
  std::uint64_t records = 0;
  Uuid schema;  ///< only those that agree on it share a bin
};

/// Throws Error if the flowfile cannot be read.
using RecordCounter = std::function<RecordCount(const FlowFile&)>;

/// A bin's `merge.reason` in the words of `merge.completion.reason`.
std::string_view completion_reason(std::string_view reason);

/// Applies the rules to a BinStore, for one call of the processor: puts flowfiles into bins, and closes those.
class BinFiller {
 public:
  BinFiller(const BinRules& rules, BinStore& bins, Step& step) : rules_(rules), bins_(bins), step_(step) {}

  /// Bins or fails the first few of the siblings, at least one, and returns how many.
  std::size_t take(const Siblings& input, const RecordCounter& count_records);

  /// Deals with one bin that a notice, its age or a pause in the input has made due. Returns false if there is none.
  bool close_next(bool is_drained);

  /// When the oldest bin will be too old.
  std::optional<TimePoint> deadline();

 private:
  /// Adjacent siblings that belong to one group. Only the first may be one that terminates a bin.
  struct Neighbours {
    Siblings flowfiles;
    Uuid group;
    bool terminates = false;
  };

  Neighbours leading_neighbours(const Siblings& input) const;
  std::size_t pack(const Neighbours& input);
  std::size_t pack_records(const Neighbours& input, const RecordCounter& count_records);
  std::size_t add(Bin& bin, const Siblings& input, std::optional<std::uint64_t> room_elsewhere);
  std::size_t defragment(const Neighbours& input);
  std::size_t refuse(const Siblings& input, std::string reason);

  std::uint64_t count_in(const Bin& bin) const {
    return rules_.unit == BinRules::Unit::records ? bin.records : bin.load.count;
  }
  void store(Bin& bin, const Bin& before, const MemberRun& run);
  bool close_if_full(const Bin& bin);
  bool evict();
  /// `why` ends the sentence that tells of missing fragments.
  void close(Bin bin, std::string_view reason, std::string_view why = "its bin was closed early");

  const BinRules& rules_;
  BinStore& bins_;
  Step& step_;
};

}  // namespace sluice
