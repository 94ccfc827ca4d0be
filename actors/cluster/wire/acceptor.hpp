#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include <sluice/actors/cluster/wire/certificate_reloader.hpp>
#include <sluice/actors/cluster/wire/handshake.hpp>
#include <sluice/actors/cluster/wire/throttled_warning.hpp>

namespace sluice::wire {

/// Listens, and passes on the clients that get through TLS. After start() it belongs to the loop's thread.
class Acceptor {
 public:
  /// One more pushes another out. Turning it away instead would let strangers keep a peer from ever getting in.
  static constexpr std::size_t most_handshakes = 128;

  /// Throws Error if it cannot listen. So may `admit`, to refuse a client.
  Acceptor(EventLoop& loop, const std::string& address, CertificateReloader& keyring, Duration timeout,
           std::shared_ptr<spdlog::logger> logger, Secured admit);

  void start();
  std::uint16_t port() const { return port_; }

 private:
  struct Client {
    std::string host;
    std::unique_ptr<Handshake> handshake;
  };

  void accept();
  void greet(Socket socket, const std::string& host);
  void make_room();
  void refuse(std::uint64_t number, const std::string& reason);

  EventLoop& loop_;
  CertificateReloader& keyring_;
  Duration timeout_;
  ThrottledWarning warn_;
  Secured admit_;
  Socket socket_;
  std::uint16_t port_;
  Watch watch_;
  Timer pause_;
  std::map<std::uint64_t, Client> clients_;  ///< by order of arrival
  std::uint64_t arrivals_ = 0;
};

}  // namespace sluice::wire
