#pragma once

// The numbers by which a cluster names its members and the periods between its elections.

#include <compare>
#include <cstdint>

namespace sluice {

/// Identifies one data directory in a cluster. Counts from 1, and is never given out twice.
using MemberId = std::uint32_t;

/// The time for which one member is a cluster's primary. All zero outside a cluster.
struct Term {
  std::uint32_t number = 0;  ///< grows with each election
  MemberId primary = 0;

  auto operator<=>(const Term&) const = default;
};

}  // namespace sluice
