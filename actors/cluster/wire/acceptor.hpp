#pragma once

// The cluster's listening port. Anyone may connect to it, so it limits what an unauthenticated client can cost.

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include <sluice/actors/cluster/wire/certificate_reloader.hpp>
#include <sluice/actors/cluster/wire/throttled_warning.hpp>
#include <sluice/actors/cluster/wire/tls_connection.hpp>

namespace sluice::wire {

/// Listens, and passes on the clients that complete the TLS handshake. From start() on, it is used only on the
/// network's control thread.
class Acceptor {
 public:
  /// With this many unfinished, a new client replaces one of them. Refusing the new one instead would let strangers
  /// keep a node from ever connecting.
  static constexpr std::size_t most_handshakes = 128;

  /// Throws Error if it cannot listen.
  Acceptor(Network& network, const std::string& address, CertificateReloader& certificates, Duration timeout,
           std::shared_ptr<spdlog::logger> logger, OnAuthenticated on_authenticated);

  void start();
  std::uint16_t port() const { return listener_.port(); }

 private:
  struct Client {
    std::string host;
    std::unique_ptr<TlsConnection> connection;
  };

  void begin_handshake(os::Descriptor socket, const std::string& host);
  void finish_handshake(std::uint64_t number);
  void make_room();
  void refuse(std::uint64_t number, const std::string& reason);

  Network& network_;
  CertificateReloader& certificates_;
  Duration timeout_;
  ThrottledWarning warn_;
  OnAuthenticated on_authenticated_;
  TcpListener listener_;
  std::map<std::uint64_t, Client> clients_;  ///< in the handshake, by order of arrival
  std::uint64_t arrivals_ = 0;
};

}  // namespace sluice::wire
