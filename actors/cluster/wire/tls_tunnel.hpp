#pragma once

// TLS to ZooKeeper, whose client library has none in Debian's build.

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <sluice/actors/cluster/wire/network.hpp>
#include <sluice/actors/cluster/wire/tls_context.hpp>

namespace sluice::wire {

/// Each server gets a port on loopback. What this process sends there goes to that server through TLS 1.2 or later,
/// once the server's certificate and host name have been checked. Connections from other processes are closed.
/// Thread-safe.
class TlsTunnel {
 public:
  /// Reads the files and listens, or throws Error. It connects to a server only when a client does.
  TlsTunnel(const std::vector<net::HostPort>& servers, const TlsClientFiles& files);
  ~TlsTunnel();

  /// On 127.0.0.1, in the order of the servers.
  std::vector<std::uint16_t> ports() const;

  /// Why the last connection to each server failed, where one has.
  std::string failures() const;

 private:
  class Forwarder;

  const TlsContext context_;
  mutable std::mutex failures_mutex_;
  Network network_;
  std::vector<std::unique_ptr<Forwarder>> forwarders_;
};

}  // namespace sluice::wire
