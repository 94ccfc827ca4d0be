#pragma once

// How the flowfiles in a merge's bin are stored, and read back in order. bin_store.hpp lists the keys.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/model/fragment_marks.hpp>
#include <sluice/flows/model/table.hpp>

namespace sluice {

/// Members that are stored as one value, so that what they share is stored once. A member's position is its fragment
/// index or, in bin packing, its order of arrival.
struct MemberRecord {
  /// A record's positions share one page of this size, which bounds what must be in memory to put interleaved records
  /// in order.
  static constexpr std::uint64_t page_positions = 1024;

  Batch flowfiles;
  std::vector<std::uint64_t> positions;  ///< rising, one for each flowfile

  FlowFile front() const { return flowfiles.groups().front()[0]; }
};

/// Adjacent members of a record that are siblings.
struct MemberRun {
  Siblings flowfiles;
  std::span<const std::uint64_t> positions;
  std::shared_ptr<const MemberRecord> record;  ///< holds `positions`
};

/// The members of one bin, in a processor's state.
class BinMembers {
 public:
  enum class Mark { arrived, left_out };

  BinMembers(Table& table, std::uint64_t bin) : table_(table), bin_(bin) {}

  /// None of the record's positions may be taken already.
  void add(const MemberRecord& record);

  /// Of the records that start at `from` or later, the one that starts first.
  std::optional<MemberRecord> first(std::uint64_t from = 0) const;

  /// Takes the first `count` members of a record out of the bin.
  void remove(const MemberRecord& record, std::size_t count);

  void mark(Mark mark, const std::vector<std::uint64_t>& positions);
  FragmentMarks marks(Mark mark) const;
  /// The marks of at least the page that holds `position`.
  FragmentMarks marks_around(Mark mark, std::uint64_t position) const;
  void erase_marks();

 private:
  std::string record_prefix() const;
  std::string record_key(std::uint64_t position) const;
  std::string mark_prefix() const;

  Table& table_;
  std::uint64_t bin_;
};

/// Iterates over a closed bin in order of position. It may go on from one run of the processor to the next.
class MemberCursor {
 public:
  /// The members that are next in order. Each run comes once with `first` at 0.
  struct Range {
    std::shared_ptr<const MemberRun> run;
    std::size_t first = 0;
    std::size_t end = 0;
  };

  std::optional<Range> next(const BinMembers& members);

 private:
  /// What is left of a record.
  struct Rest {
    Range range;
    std::size_t group = 0;  ///< of the record, that `range` is in
  };

  std::vector<Rest> heap_;  ///< with the lowest position on top
  bool has_begun_ = false;
};

}  // namespace sluice
