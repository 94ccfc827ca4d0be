#pragma once

// A client's TCP connection, with or without TLS, for a thread that may block.
//
//     net::ClientSocket socket({.address = {"broker", 8883}, .tls = net::client_context(provider->load())},
//                              step.environment().network(), step.stop_token());
//     socket.write(request, step.stop_token());

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/net/address.hpp>
#include <sluice/flows/net/socket_address.hpp>
#include <sluice/flows/net/socket_calls.hpp>
#include <sluice/flows/net/stream.hpp>
#include <sluice/flows/os/network.hpp>

namespace sluice::net {

struct ClientOptions {
  HostPort address;
  /// From client_context(), or null for no TLS. The server's certificate must be for the address's host.
  std::shared_ptr<ssl_ctx_st> tls;
  /// For each step of connecting, and for any time in which a write makes no progress.
  Duration timeout = std::chrono::seconds(10);
  std::optional<ByteSize> send_buffer;  ///< SO_SNDBUF
  /// Whether connecting waits up to a second to learn if the server refuses our certificate: see
  /// Stream::awaits_verdict(). A client that reads an answer learns it from that.
  bool awaits_verdict = true;
};

/// A call that fails throws Outage, with the address in its message, and one that waits throws Stopped when asked to.
/// After either, destroy the socket. Not thread-safe, except for wake().
class ClientSocket {
 public:
  /// Connects, with Nagle's algorithm off.
  ClientSocket(ClientOptions options, Network& network, const std::stop_token& stop);

  /// Hands all the bytes to the kernel.
  void write(std::string_view bytes, const std::stop_token& stop);

  /// Waits up to `wait` for input, and returns how many bytes it has read. That is zero if none came in that time, or
  /// if wake() was called. The end of the stream is an Outage.
  std::size_t read(std::span<char> buffer, Duration wait, const std::stop_token& stop);

  /// Makes the read() that waits, or else the next one that would, return at once. Any thread may call it.
  void wake() const;

  /// Waits until the stream can go on after a call that did nothing, or has input. Returns false after `wait` or a
  /// wake().
  bool await(Duration wait, const std::stop_token& stop);

  /// For calls that do not block.
  Stream& stream() { return *stream_; }

 private:
  void connect_to(const SocketAddress& address, Network& network, const std::stop_token& stop);
  void begin_tls(const std::stop_token& stop);
  bool await_events(int socket, short events, Duration wait, bool is_wakeable, const std::stop_token& stop) const;
  bool await_stream(Duration wait, const std::stop_token& stop) const;

  ClientOptions options_;
  PollableEvent woken_;
  PollableEvent stopped_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace sluice::net
