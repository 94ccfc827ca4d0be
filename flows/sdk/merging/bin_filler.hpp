#pragma once

// Decides which bin each flowfile of a merge joins, and closes the bins that it fills. Only Merger uses it.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/merging/bin_cache.hpp>
#include <sluice/flows/sdk/merging/bin_closer.hpp>

namespace sluice {

/// What a merge of records must know of a flowfile to choose its bin.
struct RecordCount {
  std::uint64_t records = 0;
  Uuid schema;  ///< only those that agree on it share a bin
};

/// Throws Error if the flowfile cannot be read.
using RecordCounter = std::function<RecordCount(const FlowFile&)>;

/// Applies the rules to one flowfile after another, so the bins do not depend on how the input is batched. Valid for
/// one call of the processor.
class BinFiller {
 public:
  BinFiller(const BinRules& rules, BinStore& bins, Step& step, RecordCounter count_records);

  /// Bins or fails the first few of the flowfiles, at least one, and returns how many.
  std::size_t take(const Siblings& input, std::span<const Siblings> following);

 private:
  using Member = BinCache::Member;
  using OpenBin = BinCache::Group::iterator;

  /// What has been found to be the same for all of the current siblings.
  struct Known {
    std::optional<Uuid> group;
    std::optional<AttributeValue> stated_count;
    std::optional<std::uint64_t> count;  ///< the number in `stated_count`
    std::optional<bool> names_own_split;
  };

  std::size_t take(const Siblings& siblings);
  bool must_end();
  void take(const FlowFile& flowfile, Member member);
  Uuid group_of(const FlowFile& flowfile);
  void pack(const FlowFile& flowfile, Member member, const Uuid& group, bool terminates);
  void pack_records(const FlowFile& flowfile, Member member, const Uuid& group);
  void defragment(const FlowFile& flowfile, Member member, const Uuid& group);
  const Split* split_described_by(const FlowFile& flowfile, const Member& member);
  void add(OpenBin bin, Member member, std::uint64_t size);
  void refuse(const Member& member, std::string reason);
  void send_refused();

  std::uint64_t count_in(const Bin& bin) const {
    return rules_.unit == BinRules::Unit::records ? bin.records : bin.load.count;
  }
  bool close_if_full(OpenBin bin);
  void close(OpenBin bin, std::string_view reason);

  const BinRules& rules_;
  BinStore& bins_;
  Step& step_;
  RecordCounter count_records_;
  BinCache cache_{bins_};
  BinCloser closer_{rules_, bins_, step_};

  std::size_t taken_ = 0;
  Known known_;
  std::string name_buffer_;
  std::string group_text_;

  /// Adjacent siblings that fail for one reason, and are not sent yet.
  Siblings refused_;
  std::string refusal_;
  bool has_refused_ = false;
};

}  // namespace sluice
