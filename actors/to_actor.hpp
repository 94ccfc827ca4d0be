#pragma once

// Connects a flow's ports to an application's CAF actors: input_actor() for an input, and to_actor() for an output.
// This is the only public header that needs CAF. Link the application with Sluice::caf.

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include <caf/actor.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>

#include <sluice/actors/engine/handover.hpp>
#include <sluice/actors/engine/input_port.hpp>

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(sluice::Handover)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(std::vector<sluice::Input>)

namespace sluice {

/// How many requests an input_actor() holds while back pressure keeps them out of the port's buffer.
inline constexpr std::size_t max_waiting_requests = 16;

/// Spawns an actor in `system` that sends flowfiles to the port, in the order in which it gets them. It never blocks.
/// Send it a `std::vector<Input>` with `request()`. The response is one of these:
///
/// - `caf::ok_atom`, once all the flowfiles are durable. Under back pressure that takes until the flow has room.
/// - `caf::sec::unavailable_or_would_block` at once, if `max_waiting_requests` are waiting for room already.
///   Nothing was stored. Senders that together have no more requests than that unanswered never get it.
/// - `caf::sec::runtime_error` with a message, if a commit failed or the engine stopped. Any first part of
///   the flowfiles may have been stored, as for InputPort.
///
/// When the engine stops, the actor answers all its requests and exits normally, so monitor it to learn of the stop. It
/// lives through reloads and through restarts after a failure. `system` must outlive the engine, and need not be the
/// one in EngineOptions.
caf::actor input_actor(caf::actor_system& system, InputPort& port);

/// For OutputPort::take: sends each Handover as a message to an actor of this process, which the engine holds on to
/// until it is destroyed. A message that the actor drops, or dies with, is a refusal.
inline std::function<void(Handover)> to_actor(caf::actor actor) {
  return [actor = std::move(actor)](Handover handover) { caf::anon_send(actor, std::move(handover)); };
}

}  // namespace sluice
