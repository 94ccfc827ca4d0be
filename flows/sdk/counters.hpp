#pragma once

// The flow's named counters, which `sluice counters` shows. They are stored in the state that processors share, so a
// processor that adds to one must declare that it shares state. One that cannot share it, because it
// blocks, keeps its part of each counter in its own state.

#include <cstddef>
#include <cstdint>
#include <functional>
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

// The counters in a processor's own state. Their sums wrap around at 64 bits, as in NiFi.

using CounterSums = std::map<std::string, std::int64_t, std::less<>>;

void add_to_sum(CounterSums& sums, std::string_view name, std::int64_t delta);

/// Tasks that write to the state at the same time must give different numbers.
void add_to_own_counter(Table& state, std::string_view name, std::int64_t delta, std::size_t task = 0);

/// Adds them all to `sums`.
void read_own_counters(const Table& state, CounterSums& sums);

}  // namespace sluice
