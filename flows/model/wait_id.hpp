#pragma once

// A wait for descendants is known by a uuid, which each descendant carries. In a cluster it also tells which member
// counts them: its high half is then all ones and that member.

#include <sluice/flows/base/term.hpp>
#include <sluice/flows/base/uuid.hpp>

namespace sluice {

inline constexpr std::uint64_t homed_wait_mark = 0xffff'ffff'0000'0000U;

inline Uuid wait_id(const Uuid& random, MemberId home) {
  return home == 0 ? random : Uuid{homed_wait_mark | home, random.low};
}

/// Zero if it began outside a cluster.
inline MemberId home_of_wait(const Uuid& id) {
  return (id.high & homed_wait_mark) == homed_wait_mark ? static_cast<MemberId>(id.high) : 0;
}

}  // namespace sluice
