#pragma once

// What ConsumeMQTT keeps in its state about its session on the broker. It commits together with the flowfiles.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/mqtt/client/packets.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::mqtt_module {

/// A view of the state, valid as long as the step. A setter returns whether it has changed anything.
class SessionState {
 public:
  explicit SessionState(Step& step) : table_(step.state()) {}

  /// The client id that was made up for a flow that gives none, or the empty text.
  std::string client_id() const;
  bool set_client_id(std::string_view id);

  /// The topic filters that the session may have subscriptions for, since MQTT has no way to ask.
  std::vector<std::string> filters() const;
  bool add_filter(const std::string& filter);

  /// Describes the subscription that the session is known to have. Empty if that is in doubt.
  std::string subscription() const;
  bool set_subscription(std::string_view description);

  /// A QoS 2 message is unreleased from its commit until the broker's PUBREL. If the PUBREC did not reach the broker,
  /// it sends the message again, and is_repeat() recognizes that.
  void add_unreleased(const Message& message);
  bool is_repeat(const Message& message) const;
  void release(std::uint16_t id);
  void release_all();

 private:
  std::string get(std::string_view key) const;
  bool set(std::string_view key, std::string_view value);

  Table& table_;
};

}  // namespace sluice::mqtt_module
