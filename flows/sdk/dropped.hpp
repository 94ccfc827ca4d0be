#pragma once

// For a processor that replaces its input by other flowfiles, perhaps by none, and has no relationship for the input.

#include <cstdint>
#include <limits>

#include <sluice/flows/model/relationship.hpp>

namespace sluice {

/// For process() or resume() to return. The flowfile leaves the flow, as through a relationship that is terminated.
inline constexpr Relationship dropped{std::numeric_limits<std::uint32_t>::max() - 4};

}  // namespace sluice
