#include <sluice/flows/modules/mqtt/client/client_properties.hpp>
#include <sluice/flows/modules/mqtt/consume/consumer.hpp>

namespace sluice::mqtt_module {
namespace {

constexpr auto details =
    R"(The broker keeps a session for the processor, and collects messages in it while Sluice is stopped or under back
pressure. The session begins with the first connection, and of earlier messages it gets only the retained ones.

| QoS | After a crash or a cut connection |
|---|---|
| 0 | Messages may be lost |
| 1 | None is lost. Those that were committed but not yet acknowledged come again |
| 2 | None is lost or repeated. After a restart of its own, Mosquitto 2.0.11 may repeat some |

A message comes at the lower of this QoS and its publisher's. A broker also limits what it keeps: Mosquitto drops what
exceeds `max_queued_messages`, which is 1,000 by default, and MQTT tells the subscriber nothing of that or of its lag.

**Speed.** The broker sends only a window of messages before it waits for their acknowledgements, and so for a commit.
In MQTT 5 the window is `Max Queue Size`. In MQTT 3 it is the broker's setting, such as Mosquitto's
`max_inflight_messages`, which is 20 by default. So with MQTT 3 a burst fills the broker's queue sooner.

**Changes.** A new Topic Filter or Group ID ends the earlier subscription, and what that has collected is still taken.
Retained messages come when a subscription is new, and not with each connection, except in MQTT 3.1. Renaming the
processor loses its state, and with it a Client ID that the flow does not give. The broker keeps a session that is no
longer used until it expires, and a group's messages go on being shared with it. To end one, run the processor once with
`Clean Session`. Several Broker URIs should be nodes of one cluster, since separate brokers share no session.

**With `--once` or a schedule**, a run takes what waits in the session. It ends when the broker has been silent for half
a second, or when messages are taken as they come. A topic that brings ten messages or more during each commit keeps it
going.

**Unlike in NiFi**, the defaults are MQTT 5 if the broker speaks it, QoS 1, `Resume Session`, no expiry and a Client ID
that lasts. An import keeps the export's QoS and Session state, and NiFi's defaults for those can lose messages. Nothing
is acknowledged before it is on the disk, and a full queue drops nothing.)";

std::vector<PropertySpec> own_properties() {
  return {
      {property::group,
       "Makes the subscription a shared one: each message goes to one of the clients that name this group, such as the "
       "nodes of a cluster. Each needs a Client ID of its own."},
      {.name = property::filter,
       .summary =
           "The topics to take. `+` stands for one level and `#` for all that follow, as in `sensors/+/state/#`.",
       .required = true,
       .expressions = Expressions::environment},
      {.name = property::qos,
       .summary = "The highest QoS at which the broker is to send messages.",
       .type = PropertyType::choice,
       .default_value = "1",
       .choices = qos_choices()},
      {.name = property::window,
       .summary = "The most messages that are taken and not yet acknowledged. More than 65,535 counts as that.",
       .type = PropertyType::integer,
       .default_value = "2000",
       .minimum = 1},
      {property::adds_fields,
       "With a Record Reader: adds `_topic`, `_qos`, `_isDuplicate` and `_isRetained` to each record.",
       PropertyType::boolean, "true"},
  };
}

NifiMapping nifi_mapping() {
  NifiMapping mapping = client_mapping();
  mapping.new_keys.push_back({"Add Attributes as Fields", property::adds_fields});
  return mapping;
}

}  // namespace

Spec consume_mqtt_spec() {
  return {
      .type = "ConsumeMQTT",
      .summary = "Subscribes to topics of an MQTT broker, and acknowledges each message once it is on the disk.",
      .details = details,
      .properties = with_client_properties(Role::consumer, own_properties()),
      .relationships = {{"Message",
                         "A flowfile for each message. With a demarcator or a reader, one for up to 10,000 that came "
                         "together. A message with no records adds nothing."},
                        {.name = "parse.failure",
                         .summary = "A message that the reader cannot parse or the writer cannot write, or that is "
                                    "larger than 64 MB, as it came.",
                         .is_failure = true}},
      .writes = {{"mqtt.broker", "The Broker URI."},
                 {"mqtt.topic", "The topic. This and the next four are set on a flowfile that is one message."},
                 {"mqtt.topic.segment.<n>", "Each of the topic's first 32 levels, from 0."},
                 {"mqtt.qos", "The QoS at which the message came."},
                 {"mqtt.isDuplicate", "Whether the broker has tried to deliver it before."},
                 {"mqtt.isRetained", "Whether it is a retained message, from before the subscription."},
                 {"record.count", "With a Record Reader, the number of records."},
                 {"mime.type", "With a Record Reader, that of the writer."}},
      .example = R"({"Broker URI": "tcp://broker:1883", "Topic Filter": "sensors/#"})",
      .create = construct<Consumer>,
      .nifi = nifi_mapping(),
  };
}

}  // namespace sluice::mqtt_module
