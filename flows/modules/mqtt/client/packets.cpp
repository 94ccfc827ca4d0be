#include <algorithm>

#include <sluice/flows/modules/mqtt/client/packets.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::mqtt_module {
namespace {

/// The properties of MQTT 5 that a CONNECT or a CONNACK may have.
enum Property : std::uint8_t {
  session_expiry = 0x11,
  assigned_client_id = 0x12,
  server_keep_alive = 0x13,
  authentication_method = 0x15,
  authentication_data = 0x16,
  response_information = 0x1a,
  server_reference = 0x1c,
  reason_string = 0x1f,
  receive_maximum = 0x21,
  topic_alias_maximum = 0x22,
  maximum_qos = 0x24,
  retain_available = 0x25,
  user_property = 0x26,
  maximum_packet_size = 0x27,
  wildcards_available = 0x28,
  subscription_ids_available = 0x29,
  shared_subscriptions_available = 0x2a,
};

constexpr std::size_t max_length_bytes = 4;

[[noreturn]] void throw_malformed(std::string_view problem) {
  throw Outage("the broker's answer is not MQTT: {}; check the port and the scheme in Broker URI", problem);
}

void put_byte(std::size_t value, std::string& out) { out.push_back(static_cast<char>(value & 0xffU)); }

void put_short(std::size_t value, std::string& out) {
  put_byte(value >> 8U, out);
  put_byte(value, out);
}

/// MQTT's Variable Byte Integer.
void put_length(std::size_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7U) put_byte(value | 0x80U, out);
  put_byte(value, out);
}

void put_text(std::string_view text, std::string& out) {
  SLUICE_ASSERT(text.size() <= max_text_bytes);
  put_short(text.size(), out);
  out.append(text);
}

void put_no_properties(Version version, std::string& out) {
  if (version == Version::v5) put_length(0, out);
}

void put_fixed_header(PacketType type, unsigned flags, std::size_t body_bytes, std::string& out) {
  SLUICE_ASSERT(body_bytes <= max_body_bytes);
  const bool has_fixed_flag =
      type == PacketType::pubrel || type == PacketType::subscribe || type == PacketType::unsubscribe;
  put_byte(static_cast<unsigned>(type) << 4U | (has_fixed_flag ? 2U : flags), out);
  put_length(body_bytes, out);
}

void put_packet(PacketType type, std::string_view body, std::string& out) {
  put_fixed_header(type, 0, body.size(), out);
  out.append(body);
}

unsigned connect_flags(const ConnectRequest& request) {
  unsigned flags = request.is_clean ? 0x02U : 0U;
  if (request.will) flags |= 0x04U | unsigned{request.will->qos} << 3U | (request.will->retain ? 0x20U : 0U);
  return flags | (request.password.empty() ? 0U : 0x40U) | (request.username.empty() ? 0U : 0x80U);
}

void put_connect_properties(const ConnectRequest& request, std::string& out) {
  std::string properties;
  put_byte(receive_maximum, properties);
  put_short(request.receive_maximum, properties);
  if (!request.is_clean) {
    put_byte(session_expiry, properties);
    put_short(request.session_expiry_seconds >> 16U, properties);
    put_short(request.session_expiry_seconds, properties);
  }
  put_length(properties.size(), out);
  out.append(properties);
}

std::size_t publish_body_bytes(Version version, const Envelope& envelope, std::size_t payload_bytes) {
  return 2 + envelope.topic.size() + (envelope.qos > 0 ? 2 : 0) + (version == Version::v5 ? 1 : 0) + payload_bytes;
}

class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view raw(std::size_t size) {
    if (size > rest_.size()) throw_malformed("a packet ends too soon");
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  template <class Number>
  Number number() {
    std::uint32_t value = 0;
    for (const char byte : raw(sizeof(Number))) value = value << 8U | static_cast<unsigned char>(byte);
    return static_cast<Number>(value);
  }

  std::uint8_t byte() { return number<std::uint8_t>(); }
  std::string_view text() { return raw(number<std::uint16_t>()); }

  std::size_t length() {
    std::size_t value = 0;
    for (std::size_t index = 0; index < max_length_bytes; ++index) {
      const std::size_t next = byte();
      value |= (next & 0x7fU) << (7 * index);
      if (next < 0x80) return value;
    }
    throw_malformed("a length has more than four bytes");
  }

 private:
  std::string_view rest_;
};

void read_connack_property(FieldReader& fields, ConnectAnswer& answer) {
  switch (fields.length()) {
    case receive_maximum:
      answer.receive_maximum = fields.number<std::uint16_t>();
      if (answer.receive_maximum == 0) throw_malformed("its Receive Maximum is zero");
      break;
    case maximum_qos:
      answer.max_qos = fields.byte();
      break;
    case retain_available:
      answer.allows_retain = fields.byte() != 0;
      break;
    case maximum_packet_size:
      answer.max_packet_bytes = std::min<std::size_t>(fields.number<std::uint32_t>(), max_body_bytes);
      break;
    case server_keep_alive:
      answer.keep_alive_seconds = fields.number<std::uint16_t>();
      break;
    case wildcards_available:
    case subscription_ids_available:
    case shared_subscriptions_available:
      fields.raw(1);
      break;
    case topic_alias_maximum:
      fields.raw(2);
      break;
    case session_expiry:
      fields.raw(4);
      break;
    case user_property:
      fields.text();
      [[fallthrough]];
    case assigned_client_id:
    case authentication_method:
    case authentication_data:
    case response_information:
    case server_reference:
    case reason_string:
      fields.text();
      break;
    default:
      throw_malformed("its CONNACK has an unknown property");
  }
}

}  // namespace

void write_connect(const ConnectRequest& request, std::string& out) {
  std::string body;
  put_text(request.version == Version::v3_1 ? "MQIsdp" : "MQTT", body);
  put_byte(static_cast<std::size_t>(request.version), body);
  put_byte(connect_flags(request), body);
  put_short(request.keep_alive_seconds, body);
  if (request.version == Version::v5) put_connect_properties(request, body);
  put_text(request.client_id, body);
  if (request.will) {
    put_no_properties(request.version, body);
    put_text(request.will->topic, body);
    put_text(request.will->message, body);
  }
  if (!request.username.empty()) put_text(request.username, body);
  if (!request.password.empty()) put_text(request.password, body);
  put_packet(PacketType::connect, body, out);
}

void write_subscribe(Version version, std::uint16_t id, std::string_view filter, std::uint8_t qos, std::string& out) {
  constexpr unsigned retained_only_if_new = 0x10;
  std::string body;
  put_short(id, body);
  put_no_properties(version, body);
  put_text(filter, body);
  put_byte(qos | (version == Version::v5 ? retained_only_if_new : 0U), body);
  put_packet(PacketType::subscribe, body, out);
}

void write_unsubscribe(Version version, std::uint16_t id, std::span<const std::string> filters, std::string& out) {
  std::string body;
  put_short(id, body);
  put_no_properties(version, body);
  for (const std::string& filter : filters) put_text(filter, body);
  put_packet(PacketType::unsubscribe, body, out);
}

void write_publish_head(Version version, const Envelope& envelope, std::uint16_t id, std::size_t payload_bytes,
                        std::string& out) {
  put_fixed_header(PacketType::publish, unsigned{envelope.qos} << 1U | (envelope.retain ? 1U : 0U),
                   publish_body_bytes(version, envelope, payload_bytes), out);
  put_text(envelope.topic, out);
  if (envelope.qos > 0) put_short(id, out);
  put_no_properties(version, out);
}

std::size_t publish_bytes(Version version, const Envelope& envelope, std::size_t payload_bytes) {
  const std::size_t body_bytes = publish_body_bytes(version, envelope, payload_bytes);
  std::size_t header_bytes = 2;
  for (std::size_t rest = body_bytes; rest >= 0x80; rest >>= 7U) ++header_bytes;
  return header_bytes + body_bytes;
}

void write_acknowledgement(PacketType type, std::uint16_t id, std::string& out) {
  put_fixed_header(type, 0, 2, out);
  put_short(id, out);
}

std::optional<FixedHeader> read_fixed_header(std::string_view bytes) {
  const auto is_continued = [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; };
  if (bytes.size() <= max_length_bytes && (bytes.empty() || std::ranges::all_of(bytes.substr(1), is_continued))) {
    return std::nullopt;
  }
  FieldReader fields(bytes);
  const unsigned first = fields.byte();
  const std::size_t body_bytes = fields.length();
  return FixedHeader{static_cast<PacketType>(first >> 4U), static_cast<std::uint8_t>(first & 0x0fU),
                     bytes.size() - fields.rest().size(), body_bytes};
}

ConnectAnswer read_connack(Version version, const Packet& packet) {
  if (packet.type != PacketType::connack) throw_malformed("it does not begin with a CONNACK");
  FieldReader fields(packet.body);
  ConnectAnswer answer;
  answer.has_session = (fields.byte() & 1U) != 0 && version != Version::v3_1;
  answer.code = fields.byte();
  if (version != Version::v5 || answer.code != 0) return answer;
  FieldReader properties(fields.raw(fields.length()));
  while (!properties.rest().empty()) read_connack_property(properties, answer);
  return answer;
}

Message read_publish(Version version, const Packet& packet) {
  FieldReader fields(packet.body);
  Message message{
      .envelope = {fields.text(), static_cast<std::uint8_t>(packet.flags >> 1U & 3U), (packet.flags & 1U) != 0},
      .is_duplicate = (packet.flags & 8U) != 0};
  if (message.envelope.qos > 2) throw_malformed("a message has QoS 3");
  if (message.envelope.qos > 0) message.id = fields.number<std::uint16_t>();

  // A publisher's properties may be so long that they reach beyond `body`.
  const std::size_t property_bytes = version == Version::v5 ? fields.length() : 0;
  const std::size_t rest_bytes = fields.rest().size() + packet.unread_bytes;
  if (property_bytes > rest_bytes) throw_malformed("a message ends within its properties");
  message.payload = fields.rest().substr(std::min(property_bytes, fields.rest().size()));
  message.payload_bytes = rest_bytes - property_bytes;
  return message;
}

Acknowledgement read_acknowledgement(const Packet& packet) {
  FieldReader fields(packet.body);
  const auto id = fields.number<std::uint16_t>();
  return {id, fields.rest().empty() ? std::uint8_t{0} : fields.byte()};
}

Acknowledgement read_suback(Version version, const Packet& packet) {
  FieldReader fields(packet.body);
  const auto id = fields.number<std::uint16_t>();
  if (version == Version::v5) fields.raw(fields.length());
  return {id, fields.byte()};
}

std::uint8_t read_disconnect(const Packet& packet) {
  return packet.body.empty() ? std::uint8_t{0} : FieldReader(packet.body).byte();
}

}  // namespace sluice::mqtt_module
