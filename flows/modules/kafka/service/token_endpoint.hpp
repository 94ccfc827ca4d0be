#pragma once

// Fetches tokens for SASL OAUTHBEARER by OAuth 2's client credentials grant. librdkafka can do that only if it is built
// with libcurl, which Debian 12's is not.

#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/modules/kafka/client/client_config.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::kafka_module {

struct TokenEndpoint {
  /// The endpoint's certificate must come from one of the system's authorities, or else from one of `tls`. Throws Error
  /// and Stopped. No message holds the secret or a token.
  BearerToken fetch(const net::TlsSettings& tls, const std::stop_token& stop) const;

  std::string url;
  std::string client_id;
  std::string client_secret;
  std::string scope;
  std::vector<std::pair<std::string, std::string>> extensions;
};

}  // namespace sluice::kafka_module
