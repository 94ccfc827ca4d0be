#pragma once

// How the flowfiles in a merge's bin are stored, and read back in order. bin_store.hpp lists the keys.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/model/fragment_marks.hpp>
#include <sluice/flows/model/table.hpp>

namespace sluice {

/// Siblings that are stored in a bin as one record. A member's position is its fragment index or, in bin packing, its
/// order of arrival.
struct MemberRun {
  /// A run's positions share one page of this size, which bounds what must be in memory to put interleaved runs in
  /// order.
  static constexpr std::uint64_t page_positions = 1024;

  Siblings flowfiles;
  std::vector<std::uint64_t> positions;  ///< rising, one for each flowfile
};

/// The members of one bin, in a processor's state.
class BinMembers {
 public:
  enum class Mark { arrived, left_out };

  BinMembers(Table& table, std::uint64_t bin) : table_(table), bin_(bin) {}

  /// None of the run's positions may be taken already.
  void add(const MemberRun& run);

  /// Of the runs that start at `from` or later, the one that starts first.
  std::optional<MemberRun> first(std::uint64_t from = 0) const;

  /// Takes the first `count` members of a run out of the bin.
  void remove(const MemberRun& run, std::size_t count);

  void mark(Mark mark, const std::vector<std::uint64_t>& positions);
  FragmentMarks marks(Mark mark) const;
  /// The marks of at least the page that holds `position`.
  FragmentMarks marks_around(Mark mark, std::uint64_t position) const;
  void erase_marks();

 private:
  std::string run_prefix() const;
  std::string run_key(std::uint64_t position) const;
  std::string mark_prefix() const;

  Table& table_;
  std::uint64_t bin_;
};

/// Iterates over a closed bin in order of position. It may go on from one run of the processor to the next.
class MemberCursor {
 public:
  /// The members that are next in order. Each stored run comes once with `first` at 0.
  struct Range {
    std::shared_ptr<const MemberRun> run;
    std::size_t first = 0;
    std::size_t end = 0;
  };

  std::optional<Range> next(const BinMembers& members);

 private:
  std::vector<Range> heap_;  ///< what is left of some runs, with the lowest position on top
  bool has_begun_ = false;
};

}  // namespace sluice
