#pragma once

// The packets of MQTT 3.1, 3.1.1 and 5 that a client sends and receives, as bytes. Nothing here does I/O.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sluice::mqtt_module {

/// The values are the protocol levels that CONNECT states.
enum class Version : std::uint8_t { v3_1 = 3, v3_1_1 = 4, v5 = 5 };

enum class PacketType : std::uint8_t {
  connect = 1,
  connack,
  publish,
  puback,
  pubrec,
  pubrel,
  pubcomp,
  subscribe,
  suback,
  unsubscribe,
  unsuback,
  pingreq,
  pingresp,
  disconnect,
};

/// The most bytes of a topic, a client id or any other text in a packet.
inline constexpr std::size_t max_text_bytes = 65'535;

/// The most bytes of a packet, not counting its fixed header.
inline constexpr std::size_t max_body_bytes = 268'435'455;

/// How a message is published, apart from its payload.
struct Envelope {
  std::string_view topic;
  std::uint8_t qos = 0;
  bool retain = false;
};

// Packets to the broker. Each function appends one to `out`.

struct LastWill {
  std::string topic;
  std::string message;
  std::uint8_t qos = 0;
  bool retain = false;
};

struct ConnectRequest {
  Version version = Version::v3_1_1;
  std::string client_id;
  std::string username;  ///< empty for none, as is the password
  std::string password;
  std::optional<LastWill> will;
  bool is_clean = true;
  std::uint16_t keep_alive_seconds = 60;
  /// These two are sent only in MQTT 5. The largest expiry stands for never.
  std::uint32_t session_expiry_seconds = UINT32_MAX;
  std::uint16_t receive_maximum = UINT16_MAX;
};

void write_connect(const ConnectRequest& request, std::string& out);

/// In MQTT 5 it asks for retained messages only if the session did not have this subscription.
void write_subscribe(Version version, std::uint16_t id, std::string_view filter, std::uint8_t qos, std::string& out);
void write_unsubscribe(Version version, std::uint16_t id, std::span<const std::string> filters, std::string& out);

/// All of a PUBLISH but its payload, which must follow. At QoS 0, `id` is not sent.
void write_publish_head(Version version, const Envelope& envelope, std::uint16_t id, std::size_t payload_bytes,
                        std::string& out);

/// The size of that whole packet.
std::size_t publish_bytes(Version version, const Envelope& envelope, std::size_t payload_bytes);

/// A PUBACK, PUBREC, PUBREL or PUBCOMP that reports success.
void write_acknowledgement(PacketType type, std::uint16_t id, std::string& out);

inline constexpr std::string_view pingreq_packet("\xc0\x00", 2);
inline constexpr std::string_view disconnect_packet("\xe0\x00", 2);

// Packets from the broker. Each function throws Outage if the bytes are not MQTT.

struct FixedHeader {
  PacketType type;
  std::uint8_t flags;
  std::size_t header_bytes;
  std::size_t body_bytes;
};

/// Returns nothing if `bytes` end before the header does.
std::optional<FixedHeader> read_fixed_header(std::string_view bytes);

struct Packet {
  PacketType type;
  std::uint8_t flags = 0;
  std::string_view body;
  std::size_t unread_bytes = 0;  ///< of a packet so long that `body` is only its start
};

struct ConnectAnswer {
  std::uint8_t code = 0;     ///< zero if the client is accepted
  bool has_session = false;  ///< always false in MQTT 3.1, which does not tell

  /// The broker's limits, which only MQTT 5 states.
  std::uint16_t receive_maximum = UINT16_MAX;
  std::uint8_t max_qos = 2;
  bool allows_retain = true;
  std::size_t max_packet_bytes = max_body_bytes;
  std::uint16_t keep_alive_seconds = 0;  ///< replaces the client's, unless it is zero
};

ConnectAnswer read_connack(Version version, const Packet& packet);

/// A PUBLISH. It points into the packet.
struct Message {
  Envelope envelope;
  std::uint16_t id = 0;
  bool is_duplicate = false;
  std::string_view payload;  ///< as much of it as is in Packet::body
  std::size_t payload_bytes = 0;
};

Message read_publish(Version version, const Packet& packet);

struct Acknowledgement {
  std::uint16_t id = 0;
  std::uint8_t code = 0;  ///< see reason_codes.hpp; in a SUBACK that accepts, the QoS that is granted
};

/// For a PUBACK, PUBREC, PUBREL or PUBCOMP.
Acknowledgement read_acknowledgement(const Packet& packet);
Acknowledgement read_suback(Version version, const Packet& packet);

/// The reason code of a DISCONNECT.
std::uint8_t read_disconnect(const Packet& packet);

}  // namespace sluice::mqtt_module
