#pragma once

// The processor behind an input port: a listener that takes what the application has put in the port's buffer.

#include <memory>

#include <sluice/actors/engine/ports/input_buffer.hpp>

namespace sluice::engine {

Spec input_listener_spec(std::shared_ptr<InputBuffer> buffer);

/// Creates a flowfile from the input, and sends it to the relationship.
void send_input(const Input& input, Step& step, Relationship relationship);

}  // namespace sluice::engine
