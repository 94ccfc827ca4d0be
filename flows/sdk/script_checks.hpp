#pragma once

// Checking a flow without running its scripts, for the commands that only look at it: see LoadOptions::runs_scripts.

#include <string>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/worker_settings.hpp>

namespace sluice {

/// A worker that has this variable compiles the scripts that it checks, and runs none. Since its settings differ, it is
/// never the worker of a running flow.
inline constexpr auto only_compiles_variable = "SLUICE_WORKER_ONLY_COMPILES";

inline bool only_compiles(const WorkerSettings& settings) {
  return settings.environment.contains(only_compiles_variable);
}

inline constexpr auto open_relationships_key = "open relationships";

/// For a processor whose script would declare its relationships, and is not run. It has whichever the flow names.
inline void leave_relationships_open(Setup& setup) {
  setup.remember(open_relationships_key, [] { return std::string(); });
}

inline bool has_open_relationships(const Setup& setup) { return setup.remembered().contains(open_relationships_key); }

}  // namespace sluice
