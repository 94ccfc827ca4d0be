#pragma once

// Restores the bookkeeping of a store after its damaged records have been quarantined.

#include <sluice/storage/store/topology.hpp>

namespace sluice::admin {

/// Makes the queue totals, the last sequence number and the waiters' timers agree with the records that are left. No
/// flow may be running. If it is interrupted, the next start repeats it.
void recount(store::Store& store, const store::Topology& topology);

}  // namespace sluice::admin
