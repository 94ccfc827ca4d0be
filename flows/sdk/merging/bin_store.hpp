#pragma once

// The bins of a Merger, as values in its state. Numbers in keys are Encoder::ordered().
//
//   l                 the header: counts and cursors
//   b <bin>           an open bin; bins are numbered in the order in which they were opened
//   g <group>         the open bins of a group
//   r <bin>           an open bin that has reached its minimums
//   s <split> <bin>   an open bin that holds fragments of that split
//   e <split>         the split is exhausted, and some of its bins are still open
//   c <number>        a closed bin, in the order of closing, until its members are released
//   m <bin> <first>   a MemberRecord, under its first position
//   p <bin> ...       marks on positions (FragmentMarks)

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/sdk/merging/bin_members.hpp>

namespace sluice {

struct Bin {
  /// For Defragment: what is known of the fragments that belong together.
  struct FragmentSet {
    std::optional<std::uint64_t> count;
    std::uint64_t first_index = 1;
    /// The level of the fragment stack that the bin stands for. Nothing if the flow has regrouped the fragments.
    std::optional<Uuid> split;
    bool is_followed = false;
  };

  std::uint64_t id = 0;
  Uuid group;
  TimePoint opened;
  Load load;
  std::uint64_t records = 0;  ///< in its members, if the rules count those
  std::uint64_t retries = 0;  ///< for the group of a BatchSink: the most that any member has had
  std::optional<FragmentSet> fragment_set;
  bool is_ready = false;
  std::string failure_reason;  ///< if not empty, the members go to `failure`

  // Once it is closed.
  std::string reason;               ///< for `merge.reason`
  std::string missing;              ///< the indexes that it is merged without
  Uuid attempt;                     ///< names the job that is making its bundle
  std::optional<FlowFile> bundle;   ///< made, and held until the members have left
  std::string left_out_because;     ///< for the members that are marked so
  std::uint64_t next_position = 0;  ///< all records that started before it have left
};

/// Valid for one call of the processor, which must end with save().
class BinStore {
 public:
  explicit BinStore(Table& table);
  void save();

  BinMembers members(const Bin& bin) const { return {table_, bin.id}; }

  /// A new bin, which is open once it has been stored.
  Bin create(Uuid group, TimePoint now);

  /// `before` is the bin as it was last stored, or null.
  void store(const Bin& bin, const Bin* before);

  /// Moves a bin to the end of the queue of closed bins. `stored` is the bin as it was last stored, or null.
  void close(const Bin& bin, const Bin* stored);

  std::uint64_t open_count() const { return open_count_; }
  /// Oldest first.
  std::vector<std::uint64_t> open_in(Uuid group) const;
  Bin open_bin(std::uint64_t id) const;
  std::optional<Bin> oldest();
  std::optional<Bin> oldest_ready();

  /// Counts input, and returns true whenever `period` more has come.
  bool count_input(std::uint64_t count, std::uint64_t period);

  // A notice may concern any number of bins, so it is noted, and they are then fetched one by one.
  void note_flush();
  std::optional<Bin> next_flushed();
  void note_exhausted(Uuid split);
  std::optional<Bin> next_exhausted();

  /// The closed bin that has this many before it.
  std::optional<Bin> closed(std::uint64_t place) const;

  // The first bin in the queue of closed bins.
  std::optional<Bin> front() const { return closed(0); }
  void store_front(const Bin& bin);
  void pop_front();

 private:
  std::optional<Bin> seek_bin(std::string_view prefix, std::uint64_t& from) const;
  void store_group(Uuid group, const std::vector<std::uint64_t>& ids);
  std::string header() const;

  Table& table_;
  std::string saved_;

  // The header.
  std::uint64_t next_id_ = 0;
  std::uint64_t open_count_ = 0;
  std::uint64_t first_closed_ = 0;
  std::uint64_t end_closed_ = 0;
  std::uint64_t input_count_ = 0;
  std::uint64_t flush_from_ = 0;
  std::uint64_t flush_end_ = 0;
  std::uint64_t exhausted_count_ = 0;

  // Where to seek from, so as not to pass again over keys whose removal is not committed yet.
  std::uint64_t oldest_from_ = 0;
  std::uint64_t ready_from_ = 0;
};

}  // namespace sluice
