#pragma once

// The receiving half of exactly-once delivery between nodes. See docs/internals/cluster.md.

#include <map>
#include <memory>

#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/cluster/transfer/packets.hpp>
#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice::cluster {

/// The actor that receives other members' messages, on a thread of its own. It commits each with its sequence, and
/// confirms it only then.
class MessageReceiver {
 public:
  struct PacketArrived {
    MemberId from;
    std::string packet;
  };
  /// All from that member up to here is synced.
  struct Stored {
    MemberId from;
    std::uint64_t sequence;
  };
  /// Flowfiles have left the queue of a balanced connection.
  struct QueueShrank {};

  MessageReceiver(runtime::Runtime& runtime, Membership& membership);

  const host::Address<MessageReceiver>& address() const { return self_; }

  void on(host::Start);
  void on(const PacketArrived& arrived);
  void on(Stored stored);
  void on(QueueShrank);

 private:
  /// The message that is coming in.
  struct Unfinished {
    std::uint64_t sequence = 0;
    std::string record;
    std::string damage;
    std::unique_ptr<ContentWriter> own_writer;  ///< for much content, which must lie in one file
  };

  struct Peer {
    OutboxPosition received;
    std::uint64_t committed = 0;
    std::uint64_t round = 0;
    Unfinished unfinished;
    std::unique_ptr<ContentWriter> writer;
    std::map<std::string, Load> reported_depths;
  };

  Receipt::Status take(MemberId from, Peer& peer, const Packet& packet, transactions::Transaction& transaction);
  void write(Peer& peer, const PacketPart& part, std::string_view bytes);
  void finish(MemberId from, Peer& peer, std::uint64_t flow_version, transactions::Transaction& transaction);
  void submit(MemberId from, const Peer& peer, transactions::Transaction transaction);
  void answer(MemberId to, Peer& peer, Receipt::Status status, std::string trouble = {});

  runtime::Runtime& runtime_;
  Membership& membership_;
  host::Mailbox mailbox_{runtime_.actors, host::Thread::dedicated};
  host::Address<MessageReceiver> self_{*this, mailbox_};
  std::map<MemberId, Peer> peers_;
  std::map<std::string, const transactions::QueueState*> queues_;  ///< of the balanced connections
  std::string plain_;
};

}  // namespace sluice::cluster
