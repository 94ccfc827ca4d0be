#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/merging/bin_rules.hpp>
#include <sluice/flows/sdk/merging/bin_store.hpp>

namespace sluice {

/// What is in a flowfile of records.
struct RecordCount {
  std::uint64_t records = 0;
  Uuid schema;  ///< only those that agree on it share a bin
};

/// Throws Error if the flowfile cannot be read.
using RecordCounter = std::function<RecordCount(const FlowFile&)>;

/// A bin's `merge.reason` in the words of `merge.completion.reason`.
std::string_view completion_reason(std::string_view reason);

/// Applies the rules to a shelf, for one call of the processor: puts flowfiles into bins, and closes those.
class BinFiller {
 public:
  BinFiller(const BinRules& rules, BinStore& shelf, Step& step) : rules_(rules), shelf_(shelf), step_(step) {}

  /// Bins or fails the first few of the siblings, at least one, and returns how many.
  std::size_t take(const Siblings& input, const RecordCounter& count_records);

  /// Deals with one bin that a notice, its age or a pause in the input has made due. Returns false if there is none.
  bool close_next(bool is_drained);

  /// When the oldest bin will be too old.
  std::optional<TimePoint> deadline();

 private:
  /// Neighbours that belong to one group and of which only the first may end a bin.
  struct Alike {
    Siblings flowfiles;
    Uuid group;
    bool terminates = false;
  };

  Alike leading_alike(const Siblings& input) const;
  std::size_t pack(const Alike& input);
  std::size_t pack_records(const Alike& input, const RecordCounter& count_records);
  std::size_t add(Bin& bin, const Siblings& input, std::optional<std::uint64_t> room_elsewhere);
  std::size_t defragment(const Alike& input);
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
  BinStore& shelf_;
  Step& step_;
};

}  // namespace sluice
