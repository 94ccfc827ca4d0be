#pragma once

// Publishes messages on one connection without waiting for each, and collects the broker's answers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/mqtt/client/connection.hpp>

namespace sluice::mqtt_module {

/// After a call has thrown Outage or Stopped, destroy it. Not thread-safe.
class Publisher {
 public:
  /// A message's place in its batch.
  struct Position {
    std::size_t flowfile = 0;
    std::uint64_t message = 0;
  };

  struct Refusal {
    Position position;
    std::uint8_t code = 0;
  };

  explicit Publisher(std::unique_ptr<Connection> connection);

  const std::string& uri() const { return connection_->uri(); }

  /// Whether the broker has kept the connection open since the last batch.
  bool is_open(const std::stop_token& stop);

  /// A resumed session may hold QoS 2 messages that an earlier connection did not release, and the broker would take a
  /// new message with one of their ids for a repeat. This releases them.
  void release_earlier_messages(const std::stop_token& stop);

  /// Returns when the message is buffered or sent. Throws Error, and sends nothing, if the broker has said that it does
  /// not take such a message.
  void publish(const Envelope& envelope, std::string_view payload, Position position, const std::stop_token& stop);

  /// Waits until the broker has answered for every message, and has at least read those at QoS 0.
  void flush(const std::stop_token& stop);

  /// Whether nothing of a batch is left in it, so that it can serve the next.
  bool is_flushed() const { return in_flight() == 0 && !has_sent_qos_0_ && refusals_.empty(); }

  /// The messages that the broker has refused so far. The caller takes them out.
  std::vector<Refusal>& refusals() { return refusals_; }

 private:
  /// The most messages in flight. Each has its place's index, plus one, as its packet id.
  static constexpr std::size_t max_window = 256;

  struct InFlight {
    Position position;
    PacketType awaited;
  };

  void check(const Envelope& envelope, std::size_t payload_bytes) const;
  std::uint16_t take_id(const InFlight& message);
  std::size_t in_flight() const { return max_window - free_ids_.size(); }
  void await_at_most(std::size_t count, const std::stop_token& stop);
  bool note(const Packet& packet);
  void send_buffer(const std::stop_token& stop, std::string_view payload = {});

  std::unique_ptr<Connection> connection_;
  std::size_t window_;
  std::string buffer_;
  std::array<std::optional<InFlight>, max_window> places_;
  std::vector<std::uint16_t> free_ids_;
  bool has_sent_qos_0_ = false;
  std::vector<Refusal> refusals_;
};

}  // namespace sluice::mqtt_module
