#pragma once

// What the engine reports of itself: the statistics, and the troubles that `status`, `/health` and the metrics show.
// The functions are thread-safe.

#include <vector>

#include <sluice/actors/engine/engine_state.hpp>

namespace sluice::engine {

/// The counts from FlowMetrics, and what only the running actors know.
Statistics statistics_of(EngineState& state);

/// The same, but only the figures that troubles are derived from, which is cheaper.
Statistics health_of(EngineState& state);

/// The engine's own troubles, its services', and then those that the statistics tell of.
std::vector<Trouble> troubles_of(EngineState& state, const Statistics& statistics);

}  // namespace sluice::engine
