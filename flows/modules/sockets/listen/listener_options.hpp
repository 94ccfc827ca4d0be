#pragma once

// The properties that the listeners share.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sockets/protocol.hpp>
#include <sluice/flows/sdk/sockets.hpp>

namespace sluice::sockets_module {

/// Their names. Character Set is `character_set_property`.
namespace listener_property {
inline constexpr auto interface = "Local Network Interface";  ///< also for NifiMapping::listen_address
inline constexpr auto port = "Port";
inline constexpr auto message_size = "Receive Buffer Size";
inline constexpr auto queue_size = "Max Size of Message Queue";
inline constexpr auto socket_buffer = "Max Size of Socket Buffer";
inline constexpr auto batch_size = "Max Batch Size";
inline constexpr auto ssl_service = "SSL Context Service";
inline constexpr auto client_auth = "Client Auth";
inline constexpr auto idle_timeout = "Idle Connection Timeout";
}  // namespace listener_property

/// The specs of Character Set, of the delimiter under the name `delimiter`, and of all in `listener_property`. The last
/// three of those are left out without `has_tcp`.
std::vector<PropertySpec> listener_properties(const char* delimiter, bool has_tcp);

/// The spec of NiFi's number of threads, under that name. It has no effect, so call warn_of_worker_threads().
PropertySpec worker_threads_property(const char* name);
void warn_of_worker_threads(Setup& setup, const char* name);

/// Paragraphs for Spec::details: what is bound, what can be lost, and the limits.
std::string listener_details(bool has_tcp, bool has_udp);

/// How a TCP stream is cut into messages. A datagram is always one message.
struct Framing {
  std::string delimiter = "\n";  ///< not empty
  /// Whether a frame that begins with a number from 1 up, a space and `<` has that many bytes after the space, and no
  /// delimiter. That is the octet counting of RFC 6587, and each frame may choose. After such a frame, the number and
  /// the space are enough. A datagram may begin with its count too.
  bool counts_octets = false;
  std::size_t max_message_bytes = 65507;
};

struct ListenerOptions {
  /// Reads the properties of listener_properties(). A listener may then change the fields.
  ListenerOptions(Setup& setup, Protocol chosen, const char* delimiter, const char* port_property = "Port");

  Protocol protocol;
  std::string interface;  ///< its name or an address
  std::uint16_t port;
  ByteSize socket_buffer;
  Framing framing;
  std::size_t batch_size;

  // For TCP.
  std::shared_ptr<TlsProvider> tls;
  net::ClientCertificate client_certificate = net::ClientCertificate::required;
  Duration idle_timeout{};  ///< zero for none
  bool keeps_alive = true;  ///< SO_KEEPALIVE

  // For UDP.
  std::size_t queue_size;
  std::optional<net::HostPort> only_sender;
};

}  // namespace sluice::sockets_module
