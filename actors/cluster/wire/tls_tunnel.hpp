#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <sluice/actors/cluster/wire/event_loop.hpp>

struct ssl_ctx_st;

namespace sluice::wire {

/// The paths of a TLS client's PEM files.
struct TlsClientFiles {
  std::string authorities;  ///< empty for the system's
  std::string certificate;  ///< both empty if it has none to show
  std::string key;
};

/// Gives TLS to a client library that has none. Each server gets a port on loopback, and what this process sends there
/// goes to that server through TLS 1.2 or later, once its certificate and host name have been checked. Connections from
/// other processes are closed. Thread-safe.
class TlsTunnel {
 public:
  /// Reads the files and listens, or throws Error. It connects to a server only when a client does.
  TlsTunnel(const std::vector<HostPort>& servers, const TlsClientFiles& files);
  ~TlsTunnel();

  /// On 127.0.0.1, in the order of the servers.
  std::vector<std::uint16_t> ports() const;

  /// Why the last connection to each server failed, where one has.
  std::string failures() const;

 private:
  class Forwarder;

  std::shared_ptr<ssl_ctx_st> context_;
  mutable std::mutex failures_mutex_;
  EventLoop loop_;
  std::vector<std::unique_ptr<Forwarder>> forwarders_;
};

}  // namespace sluice::wire
