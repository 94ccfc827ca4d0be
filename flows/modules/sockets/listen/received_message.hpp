#pragma once

// What a listener has received, as MessageListener hands it to the class that derives from it.

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/sockets.hpp>

namespace sluice::sockets_module {

struct Peer {
  net::HostPort address;       ///< the host is an address, such as `127.0.0.1` or `::1`
  net::PeerIdentity identity;  ///< its subject is empty unless the peer has shown a certificate
};

/// How a message ended.
enum class Ending : std::uint8_t {
  /// With its delimiter, its count or its datagram.
  complete,
  /// The sender closed the connection in good order, with no delimiter after it. It is probably whole.
  closed,
  /// Its connection broke, timed out or was closed by a stop, or ended before its count. It is probably a part.
  cut_off,
  /// It is longer than Receive Buffer Size.
  too_long,
};

/// One message, without its framing. With a Max Batch Size above 1 it may be several, with the delimiter between them.
/// It is never empty, and a flawed one is never joined with others.
struct ReceivedMessage {
  bool is_flawed() const { return ending == Ending::cut_off || ending == Ending::too_long; }

  std::string_view bytes;  ///< the same as `content`
  Content content;         ///< already written, for FlowFile::set_content()
  /// Where it begins in its connection's stream, in bytes. Zero for a datagram.
  std::uint64_t position = 0;
  Ending ending = Ending::complete;
};

}  // namespace sluice::sockets_module
