#pragma once

// UpdateCounter's records in the flow's shared state.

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
