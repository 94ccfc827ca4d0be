#pragma once

// Makes flowfiles of the messages that ConsumeMQTT receives: one for each, or one for many, with demarcators or as
// records.

#include <cstddef>
#include <memory>
#include <string>

#include <sluice/flows/modules/mqtt/client/connection.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::mqtt_module {

namespace property {
inline constexpr auto adds_fields = "Add attributes as fields";
}  // namespace property

/// Each poll calls begin(), add() for each message, and finish(). Not thread-safe.
class MessageOutput {
 public:
  virtual ~MessageOutput() = default;

  /// Forgets what a failed poll has left. Returns how many messages this one may add.
  virtual std::size_t begin(Step& step) = 0;

  /// For the message that the connection has just received. It reads the rest of a long payload from there.
  virtual void add(const Message& message, Connection& connection, Step& step) = 0;

  virtual void finish(Step& step) = 0;
};

/// `brokers` is the value for the attribute `mqtt.broker`.
std::unique_ptr<MessageOutput> make_message_output(Setup& setup, std::string brokers);

}  // namespace sluice::mqtt_module
