#pragma once

// The connecting end of a link: name lookup, TLS handshake, and retries with back-off.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/cluster/wire/certificate_reloader.hpp>
#include <sluice/actors/cluster/wire/throttled_warning.hpp>
#include <sluice/actors/cluster/wire/tls_connection.hpp>

namespace sluice::wire {

/// Connects to one node until a handshake succeeds. It is used only on the network's control thread.
class Dialer {
 public:
  /// Starts at once. If `on_authenticated` throws, that counts as a failed attempt.
  Dialer(Network& network, std::string node, std::string address, CertificateReloader& certificates, Duration timeout,
         std::shared_ptr<spdlog::logger> logger, OnAuthenticated on_authenticated);

  /// Call this when an attempt has led to a working link. The next retry then comes after the shortest pause.
  void reset_backoff();

  /// The attempt, or the link that it led to, has ended. Tries again after a pause, which doubles from 50 ms to 1 s.
  void retry(const std::string& reason);

 private:
  void look_up();
  void connect(const std::vector<net::HostPort>& addresses);
  void finish_handshake();

  Network& network_;
  std::string node_;
  std::string address_;
  CertificateReloader& certificates_;
  Duration timeout_;
  ThrottledWarning warn_;
  OnAuthenticated on_authenticated_;
  Timer timer_;
  std::optional<NameLookup> lookup_;
  std::unique_ptr<TlsConnection> connection_;  ///< during the handshake
  std::size_t failures_ = 0;
  std::string last_warning_;
};

}  // namespace sluice::wire
