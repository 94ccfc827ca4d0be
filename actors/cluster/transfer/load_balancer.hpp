#pragma once

// Load-balanced connections. The Partitioner chooses each flowfile's node, and this actor moves it.

#include <deque>
#include <map>
#include <set>

#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/cluster/transfer/partitioner.hpp>
#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/queues/queue_actor.hpp>

namespace sluice::cluster {

/// The actor in the middle of each balanced connection. It takes flowfiles from the connection's outbound queue, and
/// gives them to this node's queue or to another's outbox, while that end has room.
class LoadBalancer {
 public:
  struct Leased {
    std::size_t lane;
    std::deque<store::QueueEntry> entries;
  };

  /// A member's queue depths, and what it has confirmed, by connection.
  struct Credit {
    MemberId member;
    std::map<std::string, Load> depths;
    bool is_low_on_disk;
    std::map<std::string, Load> confirmed;
    TimePoint time;  ///< when it arrived, or a newer one was last requested
  };

  /// Flowfiles have left one of this node's queues.
  struct QueueShrank {};
  struct ViewChanged {};

  LoadBalancer(runtime::Runtime& runtime, Membership& membership, const TransferAddresses& transfer);

  const host::Address<LoadBalancer>& address() const { return self_; }

  /// Adds a balanced connection, before the start. Returns its number.
  std::size_t add_lane(const Connection& connection, bool in_cycle);

  void on(host::Start);
  void on(Leased leased);
  void on(Credit credit);
  void on(QueueShrank);
  void on(ViewChanged);
  void on(host::Accepted);

 private:
  struct Lane {
    const Connection* connection;
    transactions::QueueState* outbound;
    transactions::QueueState* queue;
    bool in_cycle;
    Partitioner partitioner;
    std::deque<store::QueueEntry> entries;
    bool has_asked = false;
    std::map<MemberId, Load> on_the_way;
  };

  void work();
  void serve(Lane& lane, transactions::Transaction& transaction, std::set<MemberId>& wanted);
  Partitioner::Destination destination_of(const Lane& lane, MemberId member) const;
  void send(Lane& lane, MemberId member, Batch batch, transactions::Transaction& transaction);

  runtime::Runtime& runtime_;
  Membership& membership_;
  const TransferAddresses& transfer_;
  host::Mailbox mailbox_{runtime_.actors, host::Thread::pooled};
  host::Address<LoadBalancer> self_{*this, mailbox_};
  const MemberId member_;
  std::shared_ptr<const ClusterView> view_;
  std::deque<Lane> lanes_;
  std::map<MemberId, Credit> reported_;
  std::set<MemberId> wanted_;
  bool awaits_accepted_ = false;  ///< until then the local queues do not show what it has given them
};

}  // namespace sluice::cluster
