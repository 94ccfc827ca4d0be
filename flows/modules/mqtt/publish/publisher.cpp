#include <algorithm>
#include <utility>

#include <sluice/flows/modules/mqtt/client/reason_codes.hpp>
#include <sluice/flows/modules/mqtt/publish/publisher.hpp>

namespace sluice::mqtt_module {
namespace {

constexpr std::size_t buffer_bytes = kibibytes(64).bytes;

}  // namespace

Publisher::Publisher(std::unique_ptr<Connection> connection)
    : connection_(std::move(connection)),
      window_(std::min<std::size_t>(connection_->answer().receive_maximum, max_window)) {
  for (std::uint16_t id = max_window; id > 0; --id) free_ids_.push_back(id);
}

bool Publisher::is_open(const std::stop_token& stop) {
  try {
    while (const std::optional<Packet> packet = connection_->receive({}, stop)) note(*packet);
    return true;
  } catch (const Outage&) {
    return false;
  }
}

void Publisher::release_earlier_messages(const std::stop_token& stop) {
  const ConnectAnswer& answer = connection_->answer();
  if (answer.max_qos < 2 || (!answer.has_session && connection_->version() != Version::v3_1)) return;
  while (!free_ids_.empty()) write_acknowledgement(PacketType::pubrel, take_id({{}, PacketType::pubcomp}), buffer_);
  flush(stop);
}

void Publisher::check(const Envelope& envelope, std::size_t payload_bytes) const {
  const ConnectAnswer& limits = connection_->answer();
  if (envelope.qos > limits.max_qos) throw Error("the broker {} supports no QoS above {}", uri(), limits.max_qos);
  if (envelope.retain && !limits.allows_retain) throw Error("the broker {} does not retain messages", uri());
  const std::size_t bytes = publish_bytes(connection_->version(), envelope, payload_bytes);
  if (bytes > limits.max_packet_bytes) {
    throw Error("it is too large: its packet has {} bytes, and the broker {} takes at most {}", bytes, uri(),
                limits.max_packet_bytes);
  }
}

std::uint16_t Publisher::take_id(const InFlight& message) {
  const std::uint16_t id = free_ids_.back();
  free_ids_.pop_back();
  places_[id - 1] = message;
  return id;
}

void Publisher::publish(const Envelope& envelope, std::string_view payload, Position position,
                        const std::stop_token& stop) {
  check(envelope, payload.size());
  std::uint16_t id = 0;
  if (envelope.qos == 0) {
    has_sent_qos_0_ = true;
  } else {
    // Freeing half of the window at a time makes for fewer and larger writes.
    if (in_flight() >= window_) await_at_most(window_ / 2, stop);
    id = take_id({position, envelope.qos == 1 ? PacketType::puback : PacketType::pubrec});
  }

  write_publish_head(connection_->version(), envelope, id, payload.size(), buffer_);
  if (buffer_.size() + payload.size() < buffer_bytes) {
    buffer_.append(payload);
  } else {
    send_buffer(stop, payload);
  }

  // An MQTT 3 broker cannot say how many QoS 2 messages it holds at once. Mosquitto 2.0.20 acknowledges those beyond
  // its `max_inflight_messages`, and drops them.
  if (envelope.qos == 2 && connection_->version() != Version::v5) await_at_most(0, stop);
}

void Publisher::flush(const std::stop_token& stop) {
  await_at_most(0, stop);
  if (!has_sent_qos_0_) return;
  send_buffer(stop);
  const std::uint64_t ping = connection_->ping(stop);
  while (connection_->pings_answered() < ping) note(connection_->await(stop));
  has_sent_qos_0_ = false;
}

void Publisher::send_buffer(const std::stop_token& stop, std::string_view payload) {
  connection_->send(buffer_, stop, payload);
  buffer_.clear();
}

void Publisher::await_at_most(std::size_t count, const std::stop_token& stop) {
  std::optional<Connection::Clock::time_point> deadline;
  while (in_flight() > count) {
    std::optional<Packet> packet = connection_->take_packet();
    if (!packet) {
      send_buffer(stop);
      packet = connection_->await(stop);
    }
    if (note(*packet)) {
      deadline.reset();
    } else if (!deadline) {
      deadline = Connection::Clock::now() + connection_->time_limit();
    } else if (Connection::Clock::now() > *deadline) {
      connection_->fail("answers pings, but acknowledges no message");
    }
  }
}

/// Returns whether the packet is an acknowledgement. Others are answers to pings, or messages for a resumed session
/// that has subscriptions, which are left unacknowledged.
bool Publisher::note(const Packet& packet) {
  if (packet.type != PacketType::puback && packet.type != PacketType::pubrec && packet.type != PacketType::pubcomp) {
    return false;
  }
  const auto [id, code] = read_acknowledgement(packet);
  if (id == 0 || id > max_window || !places_[id - 1] || places_[id - 1]->awaited != packet.type) {
    connection_->fail("acknowledged a message that was not sent");
  }
  std::optional<InFlight>& message = places_[id - 1];
  if (is_refusal(code) && packet.type != PacketType::pubcomp) {
    if (code == reason::quota_exceeded || code == reason::identifier_in_use) {
      connection_->fail("takes no messages for now: " + describe_reason(code));
    }
    refusals_.push_back({message->position, code});
  } else if (packet.type == PacketType::pubrec) {
    message->awaited = PacketType::pubcomp;
    write_acknowledgement(PacketType::pubrel, id, buffer_);
    return true;
  }
  message.reset();
  free_ids_.push_back(id);
  return true;
}

}  // namespace sluice::mqtt_module
