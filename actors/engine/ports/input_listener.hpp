#pragma once

#include <memory>

#include <sluice/actors/engine/ports/input_buffer.hpp>

namespace sluice::engine {

/// The listener that stands for an input port.
Spec input_listener_spec(std::shared_ptr<InputBuffer> feed);

/// Makes a flowfile of it and sends that.
void send_input(const Input& input, Step& step, Relationship relationship);

}  // namespace sluice::engine
