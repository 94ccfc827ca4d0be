#pragma once

// A TLS connection on Asio's `ssl::stream`: first a handshake with a deadline, then a relay to a local socket.

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include <sluice/actors/cluster/wire/network.hpp>
#include <sluice/actors/cluster/wire/tls_context.hpp>

namespace sluice::wire {

/// Encrypted bytes, with those of the handshake.
struct ByteCounts {
  std::atomic<std::uint64_t> sent = 0;
  std::atomic<std::uint64_t> received = 0;
};

/// The rules at the top of network.hpp hold for it too. Its destructor closes the connection. The constructors and
/// relay() throw if the system has no socket or memory to spare.
class TlsConnection {
 public:
  /// Exactly one of the callbacks is called.
  struct Handshake {
    Duration timeout;  ///< includes the time to connect
    Callback on_done;
    OnFailure on_failed;
  };

  /// The server's end, on a socket from a TcpListener.
  TlsConnection(Network& network, os::Descriptor socket, const TlsContext& context, Handshake handshake);

  /// The client's end, to a numeric address. `server_name` is the name or address that the certificate of a server
  /// outside the cluster must have. It is empty between nodes.
  TlsConnection(Network& network, const net::HostPort& address, const TlsContext& context, Handshake handshake,
                const std::string& server_name = {});

  TlsConnection(const TlsConnection&) = delete;
  TlsConnection& operator=(const TlsConnection&) = delete;
  ~TlsConnection();

  /// During the handshake: whether the other end has sent nothing yet.
  bool is_silent() const;

  const Certificate& own_certificate() const { return own_certificate_; }

  /// After the handshake, and before relay().
  Certificate peer_certificate() const;

  /// After the handshake. Moves bytes both ways between the connection and `local` on the data thread, and reads no
  /// more from one than the other takes. `on_ended` is called once, when either has ended or failed. `counts` must last
  /// until the network stops.
  void relay(os::Descriptor local, ByteCounts& counts, OnFailure on_ended);

 private:
  class Stream;

  TlsConnection(Network& network, const TlsContext& context, Handshake handshake);

  Certificate own_certificate_;
  std::shared_ptr<Stream> stream_;
};

/// Takes a connection whose other end has shown a certificate of the cluster's authority. May throw Error to refuse it.
using OnAuthenticated = std::function<void(std::unique_ptr<TlsConnection>)>;

}  // namespace sluice::wire
