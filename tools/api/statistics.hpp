#pragma once

// The figures of this node alone.

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

/// The reasons of /health. That another node is away is not among them: this one still does its part.
std::vector<Trouble> troubles_of(const ApiContext& plant, const Statistics& now);

/// With as much of each cause as the caller may see.
Json troubles_json(const std::vector<Trouble>& troubles, const Caller& caller);

Json traffic_json(const Traffic& traffic);
Json statistics_json(const ApiContext& plant, const Caller& caller);

}  // namespace sluice::api
