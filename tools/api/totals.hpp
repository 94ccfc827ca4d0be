#pragma once

// Adds up the statistics of several nodes.

#include <sluice/config/json/json.hpp>

namespace sluice::api {

/// The fields of one node's statistics that can be summed.
Json first_totals(const Json& statistics);

/// Processors and queues are matched by name, as a node may run an older version of the flow. Each gets its worst state
/// on any node, since one stuck node can hold up all.
void add_to_totals(Json& totals, const Json& statistics);

}  // namespace sluice::api
