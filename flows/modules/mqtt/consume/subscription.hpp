#pragma once

// Connects ConsumeMQTT to its session on the broker, and makes sure that the session has the flow's subscription and no
// earlier one.
//
// Subscribing again is harmless, except that an MQTT 3 broker then repeats its retained messages. So that is left out
// if the session is known to have the subscription. The broker's word that it has a session is not enough, since that
// may be a new one, from a connection that ended before it could subscribe. So the state says "in doubt" from before
// each connection until the subscription is certain again.

#include <cstdint>
#include <memory>
#include <string>

#include <sluice/flows/modules/mqtt/client/broker_list.hpp>

namespace sluice::mqtt_module {

/// Not thread-safe.
class Subscription {
 public:
  /// `receive_maximum` is the most unacknowledged messages that an MQTT 5 broker is to send.
  Subscription(Setup& setup, std::uint16_t receive_maximum);

  const BrokerList& brokers() const { return brokers_; }

  /// With `$share/` and the group in front, if there is one.
  const std::string& filter() const { return filter_; }

  /// Stores what must be on the disk before connect(). Returns true if that needs a commit.
  bool prepare(Step& step);

  /// Connects, and subscribes if need be. Messages may come before the broker's SUBACK.
  std::unique_ptr<Connection> connect(Step& step);

  bool awaits_answer() const { return awaits_suback_ || awaits_unsuback_; }

  /// For a SUBACK or an UNSUBACK. Throws Outage if the broker refuses the subscription.
  void note_answer(Connection& connection, const Packet& packet, Step& step);

 private:
  std::string describe(const Connection& connection);
  void note_certain(const Connection& connection, Step& step);

  BrokerList brokers_;
  std::string filter_;
  std::uint8_t qos_;
  bool has_given_client_id_;
  std::string certain_;  ///< as SessionState::subscription(), but not cleared by a connection that reached no broker
  bool awaits_suback_ = false;
  bool awaits_unsuback_ = false;
};

namespace property {
inline constexpr auto group = "Group ID";
inline constexpr auto filter = "Topic Filter";
}  // namespace property

}  // namespace sluice::mqtt_module
