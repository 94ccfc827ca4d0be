#pragma once

// Cuts one outbox's messages into packets, and tracks how far the receiver has got. It does no network I/O.

#include <deque>
#include <optional>
#include <string>

#include <sluice/actors/cluster/transfer/packets.hpp>
#include <sluice/actors/cluster/transfer/payload.hpp>
#include <sluice/actors/transactions/cluster_message.hpp>

namespace sluice::cluster {

/// The sending end of one outbox. It sends only what is committed, and reads that from the store.
class OutboxStream {
 public:
  /// What is remembered of a message from when it is sent until it is confirmed.
  struct Summary {
    std::uint64_t sequence;
    Load load;
    std::string connection;  ///< if its payload was balanced on one
  };

  OutboxStream(const store::Store& store, MemberId to, std::uint64_t confirmed)
      : store_(store), to_(to), confirmed_(confirmed), sent_{confirmed} {}

  /// The first message after this one that is not later than `last`.
  std::optional<std::uint64_t> next_after(std::uint64_t sequence, std::uint64_t last) const;
  std::uint64_t confirmed() const { return confirmed_; }
  std::uint64_t round() const { return round_; }

  /// The next packet, unless all up to `last` is sent or too much is under way. Throws Outage as content does.
  std::optional<std::string> next_packet(std::uint64_t last, std::uint64_t flow_version);

  /// Records how far the receiver has got, and returns whether that is further than before.
  bool on_receipt(const Receipt& receipt);

  /// Sends nothing until the receiver has said where to go on.
  void await_position() { knows_position_ = false; }

  /// Takes out the messages up to this one. Throws Error if there has been none such.
  std::vector<Summary> confirm(std::uint64_t sequence);

 private:
  struct CurrentMessage {
    std::uint64_t sequence;
    std::string record;
    PayloadReader payload;
    Balance::Compression compression;
  };

  bool start_next(std::uint64_t last);
  void add_part(std::string& packet);
  void go_to(OutboxPosition position);

  const store::Store& store_;
  const MemberId to_;
  std::uint64_t confirmed_;
  std::uint64_t round_ = 1;
  bool knows_position_ = false;
  OutboxPosition sent_;
  OutboxPosition received_;
  std::optional<CurrentMessage> current_;  ///< the message that `sent_` is in

  std::deque<std::pair<OutboxPosition, std::size_t>> in_flight_;  ///< each packet's end and size
  std::size_t in_flight_bytes_ = 0;
  /// It shrinks while none gets through, as on a link that is cut again and again.
  std::size_t packet_bytes_ = Packet::max_bytes;
  std::deque<std::uint64_t> unconfirmed_;  ///< of each packet that ends a message, the last
  std::map<std::uint64_t, Summary> summaries_;
};

}  // namespace sluice::cluster
