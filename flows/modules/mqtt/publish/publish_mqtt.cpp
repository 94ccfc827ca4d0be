#include <atomic>

#include <sluice/flows/modules/mqtt/client/broker_list.hpp>
#include <sluice/flows/modules/mqtt/publish/batch_writer.hpp>

namespace sluice::mqtt_module {
namespace {

/// Its tasks take turns on one connection, since a broker allows only one for each client id.
class PublishMqtt final : public BatchSink {
 public:
  explicit PublishMqtt(Setup& setup)
      : settings_(setup),
        brokers_(setup),
        publishers_({.max_open = 1}, {.open = [this](const std::stop_token& stop) { return connect(stop); },
                                      .is_usable = [](Publisher& publisher,
                                                      const std::stop_token& stop) { return publisher.is_open(stop); },
                                      .reset = [](const Publisher& publisher) { return publisher.is_flushed(); }}) {}

  std::unique_ptr<Writer> make_writer(std::string_view /*task_id*/, Step& step) const override {
    environment_ = &step.environment();
    return std::make_unique<BatchWriter>(settings_, publishers_, step);
  }

 private:
  /// The pool makes one call at a time.
  std::unique_ptr<Publisher> connect(const std::stop_token& stop) {
    ConnectRequest& request = brokers_.request();
    if (request.client_id.empty()) request.client_id = new_client_id(*environment_);
    auto publisher = std::make_unique<Publisher>(brokers_.connect(*environment_, stop));
    if (!request.is_clean && settings_.qos.constant().value_or("2") == "2") publisher->release_earlier_messages(stop);
    return publisher;
  }

  PublishSettings settings_;
  BrokerList brokers_;
  mutable std::atomic<Environment*> environment_ = nullptr;
  mutable Pool<Publisher> publishers_;
};

constexpr auto details =
    R"(It sends many messages before it waits for their acknowledgements: up to 256, or as many as an MQTT 5 broker
allows. At QoS 2 in MQTT 3 it sends one at a time, since the broker cannot say how many it holds.

At QoS 1 and 2 nothing is lost. At any QoS, a crash or a cut connection repeats the messages of the batch that was under
way, which has up to 5,000 flowfiles. At QoS 0 a flowfile succeeds once the broker has read its messages.

A broker that is down, refuses the login or reports a used-up quota is an outage. A flowfile fails if its topic or
content is not valid, or if the broker refuses it. **Only MQTT 5 reports a refusal.** An MQTT 3 broker either
acknowledges the message and drops it, as Mosquitto does for a topic that is not authorized, or closes the connection.
Sluice then looks for the flowfile at which that always happens, and the search repeats some of the messages before it.

A message is held in memory, and has at most 256 MB. All tasks share one connection.

**Unlike in NiFi**, a broker that is down fails no flowfile, MQTT 5 is tried first, the QoS and Retain Message have
defaults, and the demarcator is plain text and not a regular expression.)";

std::vector<PropertySpec> own_properties() {
  return {
      {.name = property::topic,
       .summary = "The topic to publish to, without wildcards.",
       .required = true,
       .expressions = Expressions::flowfile},
      {.name = property::retain,
       .summary = "`true` has the broker keep the topic's last message for later subscribers.",
       .default_value = "false",
       .expressions = Expressions::flowfile},
      {.name = property::qos,
       .summary = "`0` for at most once, `1` for at least once, or `2` for exactly once on one connection.",
       .default_value = "1",
       .expressions = Expressions::flowfile},
  };
}

}  // namespace

Spec publish_mqtt_spec() {
  return {
      .type = "PublishMQTT",
      .summary = "Publishes each flowfile, or each of its records or pieces, to an MQTT broker.",
      .details = details,
      .properties = with_client_properties(Role::publisher, own_properties()),
      .relationships = {{"success", "The broker has acknowledged all its messages."},
                        {"failure", "It cannot be made into messages, or the broker refused one."}},
      .writes = {{"<processor>.mqtt.publish.failed.index",
                  "On a failed flowfile of records or pieces: how many came before the one that failed. Those are "
                  "left out if the flowfile comes back."}},
      .example = R"({"Broker URI": "tcp://broker:1883", "Topic": "sensors/${sensor}/state"})",
      .create = construct<PublishMqtt>,
      .nifi = client_mapping(),
  };
}

}  // namespace sluice::mqtt_module
