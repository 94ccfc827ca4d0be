#pragma once

// The problems that keep a flow from doing its work. /health, the metrics, `sluice status` and the summary of a run all
// report this one list.

#include <vector>

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

enum class RunPhase {
  running,
  /// Only what outlasts the run is listed. Outages are left out too, since the summary gives them by processor.
  ended,
};

/// It is no trouble that another node is down, because this one still does its part. While the flow runs this takes no
/// statistics, so it is cheap to call every second.
std::vector<Trouble> troubles_of(const ApiContext& context, RunPhase phase = RunPhase::running);

/// With as much of each cause as the caller may see.
Json troubles_json(const std::vector<Trouble>& troubles, const Caller& caller);

}  // namespace sluice::api
