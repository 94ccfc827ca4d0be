#pragma once

// The flow's named counters, which `sluice counters` shows. They are stored in the state that processors share, so a
// processor that adds to one must declare that it shares state.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <sluice/flows/model/table.hpp>

namespace sluice {

inline constexpr std::string_view counter_prefix = "n";

/// Throws Error if the sum does not fit 64 bits.
void add_to_counter(Table& shared_state, std::string_view name, std::int64_t delta);

std::map<std::string, std::int64_t> read_counters(const Table& shared_state);

}  // namespace sluice
