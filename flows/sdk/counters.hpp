#pragma once

// The flow's named counters, which `sluice counters` shows. They are stored in the state that processors share, so a
// processor that adds to one must declare that it shares state.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <sluice/flows/model/table.hpp>

namespace sluice {

/// Whether a key of the shared state is a counter's. In a cluster, each node keeps its own counters.
bool is_counter_key(std::string_view key);

/// Throws Error if the sum does not fit 64 bits.
void add_to_counter(Table& shared_state, std::string_view name, std::int64_t delta);

/// All counters, by name.
std::map<std::string, std::int64_t> read_counters(const Table& shared_state);

}  // namespace sluice
