#pragma once

// Changes of the flow or the store while the engine runs. Each takes the same steps: pause the flow, stop the
// processors that are affected, make the change, and respawn what is missing from the store, as at a start. All are
// thread-safe, and throw Outage, having changed nothing, if the flow cannot be paused.

#include <functional>
#include <memory>
#include <string_view>

#include <sluice/actors/engine/engine_supervisor.hpp>

namespace sluice::engine {

/// See Engine::reload().
Reloaded reload(EngineState& state, EngineSupervisor& supervisor, Flow next);

/// See Engine::store_to_repair().
std::shared_ptr<store::Store> store_to_repair(EngineState& state, std::string_view processor);

/// See cluster::EngineControl::restart_processors().
void restart_processors(EngineState& state, const std::function<bool(const Node&)>& restarts,
                        const std::function<void()>& while_paused);

}  // namespace sluice::engine
