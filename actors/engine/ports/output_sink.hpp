#pragma once

#include <sluice/actors/engine/engine.hpp>

namespace sluice::engine {

/// The sink that stands for an output port. Each of its runs is one handover, and lasts until that is answered.
Spec output_sink_spec(Engine& engine, OutputPort port);

}  // namespace sluice::engine
