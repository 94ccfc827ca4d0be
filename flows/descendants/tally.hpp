#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/place_name.hpp>
#include <sluice/flows/units.hpp>
#include <sluice/flows/uuid.hpp>

namespace sluice {

using PlaceCounts = std::map<PlaceName, std::int64_t>;

/// Where the descendants of a parked flowfile are, and where others ended. Or a change of that.
struct Descendants {
  std::string processor;
  TimePoint deadline;
  PlaceCounts live;
  std::map<std::string, std::int64_t> ended;  ///< by `processor.relationship`
  std::int64_t failed = 0;

  static Descendants decode(std::string_view bytes);
  std::string encode() const;
  void add(const Descendants& change);

  /// `3 in queue a -> b, 1 parked by w`
  std::string whereabouts() const;
};

/// Where the fragments of a split are. Or a change of that.
struct FragmentCounts {
  PlaceCounts binned;  ///< parked, and on the top level of the fragment stack
  PlaceCounts others;
  std::optional<bool> is_open;  ///< it is still being cut

  static FragmentCounts decode(std::string_view bytes);
  std::string encode() const;
  void add(const FragmentCounts& change);
};

/// Changes, by the id of the wait or the split.
struct Tally {
  std::map<Uuid, Descendants> waits;
  std::map<Uuid, FragmentCounts> splits;

  static Tally decode(std::string_view bytes);
  std::string encode() const;
  void add(Tally other);
};

}  // namespace sluice
