#pragma once

// How ClusterMessages cross the link. Each is a run of bytes: its stored record, and then its payload's content. The
// messages of one outbox are sent in order, in parts, and the receiver takes a part only if it continues exactly from
// the last. Its receipts say how far it has got, and the sender goes back there when a packet is lost.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <sluice/flows/model/batch.hpp>

namespace sluice::cluster {

/// A point in an outbox.
struct OutboxPosition {
  std::uint64_t after = 0;   ///< the sequence of the last whole message
  std::uint64_t offset = 0;  ///< in the next

  auto operator<=>(const OutboxPosition&) const = default;
};

/// Part of a message's record, or of its content.
struct PacketPart {
  OutboxPosition start;
  std::uint64_t sequence = 0;
  std::uint64_t record_bytes = 0;
  std::uint64_t total_bytes = 0;
  std::uint64_t plain_bytes = 0;  ///< if `bytes` are compressed, or else zero
  std::string_view damage;        ///< why some content could not be read, and is zeros
  std::string_view bytes;
};

struct Packet {
  static constexpr std::size_t max_bytes = std::size_t{1} << 20U;

  /// Grows each time that the sender goes back, so that it does so once for one loss.
  std::uint64_t round = 0;
  std::uint64_t flow_version = 0;
  std::vector<PacketPart> parts;  ///< with none, it asks where to go on

  /// The start of an encoded packet, to which append_part() adds.
  static std::string begin(std::uint64_t round, std::uint64_t flow_version);
};

/// Compresses the part's bytes if asked to and if they get smaller.
void append_part(std::string& packet, PacketPart part, bool compresses);

/// The part's bytes as they were, in `buffer` if they were compressed. Throws Error if they are damaged.
std::string_view plain_bytes_of(const PacketPart& part, std::string& buffer);

struct Receipt {
  enum class Status {
    accepted,
    rewind,   ///< to `received`
    refused,  ///< for now
    started,  ///< it may have lost what it had not committed
  };

  Status status = Status::accepted;
  std::uint64_t round = 0;  ///< of the last packet
  std::uint64_t committed = 0;
  OutboxPosition received;
  std::string trouble;  ///< why it refuses, unless it drains

  /// The senders' credit follows from these: what its balanced connections hold, and whether its disk is low on space.
  std::map<std::string, Load> depths;
  bool is_low_on_disk = false;

  std::string encode() const;
};

bool is_receipt(std::string_view message);

/// These throw Error if the message is damaged. A packet refers to its bytes.
Packet decode_packet(std::string_view message);
Receipt decode_receipt(std::string_view message);

}  // namespace sluice::cluster
