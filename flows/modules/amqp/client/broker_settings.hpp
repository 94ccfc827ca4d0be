#pragma once

// The properties that ConsumeAMQP and PublishAMQP share: where the broker is, and how to sign in.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/sockets.hpp>

namespace sluice::amqp_module {

struct BrokerSettings {
  explicit BrokerSettings(Setup& setup);

  std::vector<net::HostPort> brokers;  ///< at least one
  std::string virtual_host;
  std::string user;
  std::string password;
  bool signs_in_by_certificate;
  std::shared_ptr<const TlsProvider> tls;  ///< or null
};

/// Adds those properties, with their names in NiFi and a paragraph on connections.
Spec with_broker_settings(Spec spec);

/// The value of a property that the protocol limits to 255 bytes. It refuses a longer one.
std::string short_string(Setup& setup, std::string_view property);

/// Both processors have this property.
inline constexpr auto header_separator = "Header Separator";

/// Its value. It refuses more than one character.
std::string header_separator_of(Setup& setup);

}  // namespace sluice::amqp_module
