#pragma once

// An operator's commands to a single processor. The methods of Engine with the same names say what each does. A
// processor that is stopped here stays stopped through restarts and reloads. All are thread-safe.

#include <string_view>

#include <sluice/actors/engine/engine_state.hpp>

namespace sluice::engine {

void set_running(EngineState& state, std::string_view processor, bool running);
void run_once(EngineState& state, std::string_view processor);
void terminate(EngineState& state, std::string_view processor);

}  // namespace sluice::engine
