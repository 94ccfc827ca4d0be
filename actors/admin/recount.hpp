#pragma once

#include <sluice/storage/store/topology.hpp>

namespace sluice::admin {

/// After damaged records have been set aside: makes the totals, the last sequence number and the waiters' timers agree
/// with the records that are left. No flow may be running. It may be cut short and repeated.
void recount(store::Store& store, const store::Topology& topology);

}  // namespace sluice::admin
