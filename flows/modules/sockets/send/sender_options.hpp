#pragma once

// The properties that the senders share.

#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/sockets/protocol.hpp>
#include <sluice/flows/sdk/sockets.hpp>

namespace sluice::sockets_module {

/// The specs of Hostname, Port, Max Size of Socket Send Buffer, Idle Connection Expiration with that default, Timeout
/// and, with `has_tcp`, SSL Context Service.
std::vector<PropertySpec> sender_properties(const char* idle_default, bool has_tcp);

/// Paragraphs for Spec::details: what `success` means, and what can be lost or repeated.
std::string sender_details(bool has_tcp, bool has_udp);

struct SenderOptions {
  /// Reads the properties of sender_properties(), and refuses TLS for UDP. A sender may then change the fields.
  SenderOptions(Setup& setup, Protocol chosen);

  Protocol protocol;
  net::HostPort address;
  ByteSize send_buffer;
  Duration idle_expiration;  ///< zero for none
  Duration timeout;
  std::shared_ptr<TlsProvider> tls;
  bool connects_per_flowfile = false;
};

}  // namespace sluice::sockets_module
