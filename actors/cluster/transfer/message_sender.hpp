#pragma once

// The sending half of exactly-once delivery between nodes. See docs/internals/cluster.md.

#include <map>
#include <set>

#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/cluster/transfer/outbox_stream.hpp>
#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/host/worker.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice::cluster {

/// The actor that empties the outboxes, on a thread of its own. A message is erased only when its member has committed
/// it, and comes back if that member has left without it.
class MessageSender {
 public:
  /// This many more messages are committed, by member.
  struct Enqueued {
    std::map<MemberId, std::uint64_t> messages;
  };
  struct ReceiptArrived {
    MemberId from;
    std::string receipt;
  };
  /// From the balancer: it waits for these members to have room.
  struct AwaitingRoom {
    std::set<MemberId> members;
  };
  /// From the balancer: it wants a new receipt from this member.
  struct RequestReceipt {
    MemberId member;
  };
  /// See ClusterNode::on_state_stored().
  struct StateStored {
    std::uint64_t sequence;
    bool is_stored;
  };
  struct ViewChanged {};

  MessageSender(runtime::Runtime& runtime, Membership& membership, const TransferAddresses& transfer);

  /// Clears the troubles that it reported. The sender that replaces it after a reload would not know to clear them.
  ~MessageSender();

  const host::Address<MessageSender>& address() const { return self_; }

  void on(host::Start);
  void on(const Enqueued& enqueued);
  void on(const ReceiptArrived& arrived);
  void on(const AwaitingRoom& awaiting);
  void on(RequestReceipt request);
  void on(StateStored result);
  void on(ViewChanged);
  void on(host::Committed);
  void on(host::Due);

 private:
  struct Peer {
    OutboxStream stream;
    std::int64_t unconfirmed = 0;  ///< below zero if a message's receipt comes before its Enqueued
    bool is_wanted = false;
    bool is_connected = false;
    std::size_t timeouts = 0;      ///< in a row
    std::optional<TimePoint> due;  ///< to ask again; nothing if it awaits no answer
    std::string trouble;
  };

  Peer& peer(MemberId member);
  void work();
  void work(MemberId member, Peer& peer);
  void ask(MemberId member, Peer& peer);
  void send_state(Peer& peer);
  void take_back(MemberId member, Peer& peer, const Departure& departure);
  transactions::Transaction erasing(MemberId member, Peer& peer, const std::vector<OutboxStream::Summary>& messages);
  void submit_and_wait(transactions::Transaction transaction);
  void set_trouble(MemberId member, Peer& peer, std::string trouble);
  void set_timer();

  runtime::Runtime& runtime_;
  Membership& membership_;
  const TransferAddresses& transfer_;
  host::Mailbox mailbox_{runtime_.actors, host::Thread::dedicated};
  host::Address<MessageSender> self_{*this, mailbox_};
  host::Worker clock_{runtime_.actors, host::Thread::pooled};  ///< so that no timer fires during a suspension

  std::shared_ptr<const ClusterView> view_;
  const std::map<MemberId, std::uint64_t> confirmed_at_start_;
  std::map<MemberId, Peer> peers_;
  bool awaits_commit_ = false;
  std::optional<TimePoint> timer_;
};

}  // namespace sluice::cluster
