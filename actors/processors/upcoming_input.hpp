#pragma once

// Lets a driver look at the flowfiles that a run will give it next, at no cost for those that it does not reach.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include <sluice/storage/store/schema.hpp>

namespace sluice::processors {

/// A position in the entries of a lease, which must outlive it. It ends before anything that is no plain input: a
/// notice, flowfiles that are only to be sent on, or flowfiles that have expired.
struct UpcomingInput {
  Siblings first;                              ///< what is left of the current siblings
  std::span<const Siblings> groups;            ///< after those, in the current entry
  std::span<const store::QueueEntry> entries;  ///< after the current one
  std::uint64_t retries = 0;                   ///< of the entry that next() last took from
  std::size_t left = 0;                        ///< it ends after this many flowfiles
  std::optional<TimePoint> expired_until;      ///< flowfiles that had entered the flow by then have expired

  /// The next flowfiles, and none at the end.
  Siblings next() {
    for (std::size_t skip = 0; first.count == 0;) {
      if (groups.empty()) {
        if (entries.empty() || entries.front().notice || !entries.front().relationship.empty()) return {};
        groups = entries.front().batch->groups();
        retries = entries.front().retries;
        skip = entries.front().cursor.taken;
        entries = entries.subspan(1);
        continue;
      }
      const std::size_t skipped = std::min(skip, groups.front().count);
      first = groups.front().part(skipped, groups.front().count - skipped);
      skip -= skipped;
      groups = groups.subspan(1);
    }
    if (expired_until && first.traits->entered <= *expired_until) return {};
    Siblings taken = std::exchange(first, {});
    taken.count = std::min(taken.count, left);
    left -= taken.count;
    return taken;
  }
};

}  // namespace sluice::processors
