#pragma once

// This node's statistics as JSON.

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

Json traffic_json(const Traffic& traffic);
Json statistics_json(const ApiContext& context, const Caller& caller);

}  // namespace sluice::api
