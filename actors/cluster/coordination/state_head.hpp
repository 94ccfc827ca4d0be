#pragma once

// The stored form of the SharedState.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/actors/cluster/cluster_link.hpp>

namespace sluice::coordination {

/// The one znode that says what the shared state is: the segments in order, and then the recent changes.
struct StateHead {
  /// Changes, compressed and cut into znodes that never change.
  struct Segment {
    std::uint64_t id = 0;
    std::uint64_t pieces = 0;
    std::uint64_t bytes = 0;  ///< before compression

    std::string piece_name(std::uint64_t index) const;
  };

  /// The numbers of a member's changes that were stored in one term. Those between two runs were refused.
  struct Run {
    std::uint32_t term = 0;
    std::uint64_t first = 0;
    std::uint64_t last = 0;
  };

  /// Empty bytes give an empty state.
  static StateHead decode(std::string_view bytes);
  std::string encode() const;

  bool has_stored(MemberId member, std::uint64_t number) const;
  void mark_stored(const Term& term, std::uint64_t number);

  /// Whether what follows the first segment has grown enough to be worth rewriting all as one.
  bool needs_compaction() const;

  std::map<MemberId, std::vector<Run>> stored;
  std::vector<Segment> segments;
  cluster::StateChanges recent;
};

std::string encode_changes(const cluster::StateChanges& changes);

/// Adds the encoded changes to `changes`, replacing those of the same key.
void overlay_changes(std::string_view bytes, cluster::StateChanges& changes);

}  // namespace sluice::coordination
