#pragma once

// Owns the actors that a flow has only in a cluster: the load balancer, the message sender and the message receiver.
// They are made anew from the store after each change of the flow.

#include <cstdint>
#include <map>
#include <memory>

#include <sluice/actors/cluster/transfer/transfer_addresses.hpp>
#include <sluice/actors/queues/queue_actor.hpp>

namespace sluice::cluster {

class Membership;

class TransferActors {
 public:
  /// What the two queues of a balanced connection need to reach the load balancer between them.
  struct Lane {
    decltype(queues::QueueActor::Endpoints::lease) lease;              ///< for the queue before the balancer
    decltype(queues::QueueActor::Endpoints::give_credit) give_credit;  ///< for the queue after it
  };

  /// Both must outlive it.
  TransferActors(runtime::Runtime& runtime, Membership& membership);
  ~TransferActors();

  // Call these three while all actors are suspended.

  /// Makes the actors, and sets Runtime::membership_record and Runtime::is_balanced.
  void spawn();
  Lane add_lane(const Connection& connection, bool in_cycle);
  void destroy();

  /// Starts the actors, and lets messages from other nodes reach them until detach().
  void start();
  void detach();

  /// For the committer: this many more messages are committed to the outbox of each member.
  void on_committed(const std::map<MemberId, std::uint64_t>& messages) const;

 private:
  runtime::Runtime& runtime_;
  Membership& membership_;
  TransferAddresses addresses_;
  std::unique_ptr<LoadBalancer> balancer_;
  std::unique_ptr<MessageSender> sender_;
  std::unique_ptr<MessageReceiver> receiver_;
};

}  // namespace sluice::cluster
