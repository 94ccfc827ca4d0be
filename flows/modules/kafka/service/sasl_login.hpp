#pragma once

// How Kafka3ConnectionService signs in: the properties for each SASL mechanism, and librdkafka's settings for them.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/kafka/service/token_endpoint.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::kafka_module {

class SaslLogin {
 public:
  static std::vector<PropertySpec> properties();

  /// For a protocol with SASL. Refuses what the mechanism lacks, and what it has no use for.
  explicit SaslLogin(Setup& setup);

  /// For a protocol without: warns of credentials that go unused.
  static void warn_of_unused(Setup& setup);

  void apply_to(ClientConfig& config, const net::TlsSettings& tls) const;

 private:
  void read_jaas_config(Setup& setup);
  void read_token_endpoint(Setup& setup);

  std::string mechanism_;
  std::string user_;
  std::string password_;
  std::string kerberos_service_;
  TokenEndpoint endpoint_;
};

/// Whether SaslLogin reads this dynamic property.
bool is_sasl_property(std::string_view name);

}  // namespace sluice::kafka_module
