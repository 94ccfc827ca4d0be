#pragma once

// Flowfiles and signals that the application hands straight to the committer, without a port or a processor. The
// methods of Engine with the same names say what each function does. Both are thread-safe.

#include <string>
#include <vector>

#include <sluice/actors/engine/engine_state.hpp>

namespace sluice::engine {

void send(EngineState& state, const std::string& processor, const std::vector<Input>& inputs);
void notify(EngineState& state, Notification notification);

}  // namespace sluice::engine
