#pragma once

// A wait for descendants is known by a uuid, which each descendant carries. If the wait is nested in others, or began
// in a cluster, the high half tells how deep it is and which member counts the descendants.

#include <cstdint>

#include <sluice/flows/base/term.hpp>
#include <sluice/flows/base/uuid.hpp>

namespace sluice {

/// How deep waits may nest. Each move of a descendant is counted in every wait around it.
inline constexpr std::uint64_t max_wait_depth = 256;

/// The high half is then this less the number of waits around it, in 32 bits, and the member in the other 32.
inline constexpr std::uint64_t homed_wait_mark = 0xffff'ffff'0000'0000U;

/// `depth` is 1 for a wait that is in no other.
inline Uuid wait_id(const Uuid& random, MemberId home, std::uint64_t depth = 1) {
  return home == 0 && depth == 1 ? random : Uuid{(homed_wait_mark - ((depth - 1) << 32U)) | home, random.low};
}

inline bool has_wait_mark(const Uuid& id) { return ~id.high >> 32U < max_wait_depth; }

inline std::uint64_t depth_of_wait(const Uuid& id) { return has_wait_mark(id) ? (~id.high >> 32U) + 1 : 1; }

/// Zero if it began outside a cluster.
inline MemberId home_of_wait(const Uuid& id) { return has_wait_mark(id) ? static_cast<MemberId>(id.high) : 0; }

}  // namespace sluice
