#pragma once

// The processor behind an output port: a sink, each of whose runs is one Handover and lasts until the application
// answers it.

#include <sluice/actors/engine/engine.hpp>

namespace sluice::engine {

Spec output_sink_spec(Engine& engine, OutputPort port);

}  // namespace sluice::engine
