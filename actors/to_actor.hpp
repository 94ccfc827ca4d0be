#pragma once

// The only public header that needs CAF. Link the application with Sluice::caf.

#include <functional>
#include <utility>

#include <caf/actor.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>

#include <sluice/actors/engine/handover.hpp>

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(sluice::Handover)

namespace sluice {

/// For OutputPort::take: sends each Handover as a message to an actor of this process, which the engine holds on to
/// until it is destroyed. A message that the actor drops, or dies with, is a refusal.
inline std::function<void(Handover)> to_actor(caf::actor actor) {
  return [actor = std::move(actor)](Handover handover) { caf::anon_send(actor, std::move(handover)); };
}

}  // namespace sluice
