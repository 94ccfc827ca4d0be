#pragma once

// How the three actors that move messages between nodes reach each other, and how Membership reaches them.

#include <sluice/actors/host/actor_group.hpp>

namespace sluice::cluster {

class LoadBalancer;
class MessageReceiver;
class MessageSender;

/// TransferActors owns it, and changes it only while all actors are suspended.
struct TransferAddresses {
  host::Address<LoadBalancer> balancer;
  host::Address<MessageSender> sender;
  host::Address<MessageReceiver> receiver;
};

}  // namespace sluice::cluster
