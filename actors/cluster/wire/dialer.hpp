#pragma once

#include <memory>
#include <optional>
#include <string>

#include <sluice/actors/cluster/wire/certificate_reloader.hpp>
#include <sluice/actors/cluster/wire/handshake.hpp>
#include <sluice/actors/cluster/wire/throttled_warning.hpp>

namespace sluice::wire {

/// Calls one peer until it gets through TLS. It belongs to the loop's thread.
class Dialer {
 public:
  /// Starts at once. `admit` may throw Error, which counts as a failed call.
  Dialer(EventLoop& loop, std::string node, std::string address, CertificateReloader& keyring, Duration timeout,
         std::shared_ptr<spdlog::logger> logger, Secured admit);

  /// The call has led to a link, so the next need not wait long.
  void succeed();

  /// The call, or the link that it led to, has ended. Calls again after a pause, which doubles from 50 ms to 1 s.
  void retry(const std::string& reason);

 private:
  void look_up();
  void connect(const std::vector<SocketAddress>& addresses);
  void finish(std::unique_ptr<TlsStream> stream);

  EventLoop& loop_;
  std::string node_;
  std::string address_;
  CertificateReloader& keyring_;
  Duration timeout_;
  ThrottledWarning warn_;
  Secured admit_;
  Timer timer_;
  std::optional<Lookup> lookup_;
  std::optional<Handshake> handshake_;
  std::size_t failures_ = 0;
  std::string last_warning_;
};

}  // namespace sluice::wire
