#pragma once

// Adds up the statistics of several nodes.

#include <sluice/config/json/json.hpp>

namespace sluice::api {

/// Those members of one node's statistics that a sum makes sense of.
Json first_totals(const Json& statistics);

/// Processors and queues go by name, as a node may be a version of the flow behind. Each has the worst of its
/// states, since one node that stands still can hold up all.
void add_to_totals(Json& totals, const Json& statistics);

}  // namespace sluice::api
