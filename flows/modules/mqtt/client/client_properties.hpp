#pragma once

// The properties that ConsumeMQTT and PublishMQTT share.

#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/mqtt/client/packets.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::mqtt_module {

namespace property {
inline constexpr auto brokers = "Broker URI";
inline constexpr auto version = "MQTT Specification Version";
inline constexpr auto tls = "SSL Context Service";
inline constexpr auto session = "Session state";
inline constexpr auto qos = "Quality of Service (QoS)";
inline constexpr auto reader = "Record Reader";
inline constexpr auto writer = "Record Writer";
inline constexpr auto demarcator = "Message Demarcator";
}  // namespace property

enum class Role { consumer, publisher };

/// The shared properties, with `own` among them.
std::vector<PropertySpec> with_client_properties(Role role, const std::vector<PropertySpec>& own);
NifiMapping client_mapping();
std::vector<Choice> qos_choices();

/// In the order in which they are tried.
std::vector<Version> read_versions(const Setup& setup);

// These report what is wrong through Setup::refuse().

ConnectRequest read_connect_request(Setup& setup);
Duration read_time_limit(Setup& setup);

/// How messages relate to flowfiles: as records, between demarcators, or with neither one to one.
struct Framing {
  explicit Framing(Setup& setup);

  std::shared_ptr<const records::RecordReader> reader;
  std::shared_ptr<const records::RecordWriter> writer;
  std::string demarcator;
};

}  // namespace sluice::mqtt_module
