#pragma once

// The figures of this node alone.

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

/// The reasons of /health. That another node is away is not among them: this one still does its part.
std::vector<std::string> troubles_of(const Plant& plant, const Statistics& now);

Json traffic_json(const Traffic& traffic);
Json statistics_json(const Plant& plant, const Caller& caller);

}  // namespace sluice::api
