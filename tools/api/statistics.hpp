#pragma once

// The figures of this node alone.

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

Json traffic_json(const Traffic& traffic);
Json statistics_json(const ApiContext& plant, const Caller& caller);

}  // namespace sluice::api
