#pragma once

// The properties that say where and how a listener serves.

#include <cstdint>
#include <memory>
#include <vector>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::http_module {

/// All but the port and the client's authentication, which each listener spells in its own way. `host` and `threads`
/// are its names for two more.
std::vector<PropertySpec> with_endpoint_properties(std::vector<PropertySpec> own, const char* host,
                                                   const char* threads);

std::uint16_t read_port(Setup& setup, std::string_view property);

struct ListenerEndpoint {
  ListenerEndpoint(Setup& setup, const char* host, const char* threads);

  /// Reads the keys. With no `client`, a certificate is required if there are authorities to check it against.
  http::ServerOptions load(std::optional<net::ClientCertificate> client) const;

  /// Throws RequestError for a request that a browser makes for a page whose origin is not allowed.
  void check_origin(const http::Request& request) const;

  http::ServerOptions options;
  std::shared_ptr<TlsProvider> tls;
  NameSet origins;
  std::uint64_t max_expansion;
};

}  // namespace sluice::http_module
