#pragma once

// The open bins that one call of a merge is filling, in memory. Each flowfile only adds to a list here. A bin and its
// new members go to the state once, when it closes or the call ends, however the flowfiles of different bins are mixed.

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include <sluice/flows/sdk/merging/bin_store.hpp>

namespace sluice {

/// The siblings that it is given must outlive the next flush(). Not thread-safe.
class BinCache {
 public:
  /// One flowfile of the input.
  struct Member {
    const Siblings* siblings;
    const Row* row;
    std::uint64_t position = 0;  ///< in its bin
  };

  struct OpenBin {
    Bin bin;
    std::optional<Bin> stored;                       ///< as the state has it, unless it is new
    std::vector<Member> added;                       ///< since then
    std::map<std::uint64_t, FragmentMarks> arrived;  ///< the pages of marks that have been read, by number
  };

  /// The open bins of one group, oldest first.
  using Group = std::list<OpenBin>;

  explicit BinCache(BinStore& bins) : bins_(bins) {}

  /// Valid until flush().
  Group& group(const Uuid& id) {
    if (last_group_ == nullptr || id != last_id_) load(id);
    return *last_group_;
  }

  Group::iterator open(const Uuid& group, TimePoint now);

  /// Marks that a fragment has arrived at this position. Returns false if one had before.
  bool mark_arrived(OpenBin& bin, std::uint64_t position) const;

  /// Stores the bin's new members and forgets it. The caller must then close it.
  OpenBin take(Group::iterator bin);

  /// Stores everything, and empties the cache.
  void flush();

  /// Counts the new bins too.
  std::uint64_t open_count() const { return bins_.open_count() + new_count_; }

 private:
  void load(const Uuid& id);
  void store_members(OpenBin& open, bool needs_marks) const;

  BinStore& bins_;
  std::map<Uuid, Group> groups_;
  Uuid last_id_;
  Group* last_group_ = nullptr;
  std::uint64_t new_count_ = 0;
};

}  // namespace sluice
