#pragma once

// The convention by which the engine tells whether a source that consumes its input (Source::consumes()) has unfinished
// work. A cluster node cannot be drained until that work is done.

#include <string_view>

#include <sluice/flows/model/table.hpp>

namespace sluice {

/// The state of such a source is a list of work that it has begun, except for the keys with this
/// prefix. They sort after all others, and a node may leave its cluster while it still has them.
inline constexpr std::string_view permanent_state_prefix = "\xff\xff";

inline bool has_unfinished_work(const Table& state) {
  const auto first = state.first({});
  return first && !first->starts_with(permanent_state_prefix);
}

}  // namespace sluice
