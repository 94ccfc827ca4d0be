#pragma once

// Sockets that never block, raise no SIGPIPE, and are closed in child processes. Failures throw Error.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <sys/socket.h>

namespace sluice::wire {

struct HostPort {
  /// Reads `HOST:PORT`, where an IPv6 address is in brackets.
  static HostPort parse(std::string_view text);

  /// Whether the host is `localhost` or a loopback address. No name is looked up.
  bool is_loopback() const;

  std::string host;
  std::uint16_t port = 0;
};

struct SocketAddress {
  HostPort numeric() const;

  sockaddr_storage bytes{};
  socklen_t size = sizeof bytes;
};

class Socket {
 public:
  static Socket listen_on(const SocketAddress& address);

  /// Returns at once. If no connection comes about, that shows when it is used.
  static Socket connect_to(const SocketAddress& address);

  /// The two ends of a stream within this process.
  static std::pair<Socket, Socket> pair();

  Socket(Socket&& other) noexcept : descriptor_(other.release()) {}
  Socket& operator=(Socket&&) = delete;
  ~Socket();

  int descriptor() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }
  std::uint16_t port() const;

  /// Nothing if no client is waiting.
  std::optional<Socket> accept(SocketAddress& client) const;

  /// Both return how many bytes moved, which is zero if they would have to wait. The end of the stream throws.
  std::size_t receive(std::span<char> buffer) const;
  std::size_t send(std::string_view bytes) const;

  /// Closing will drop what is unsent, so that the news of it does not queue behind that.
  void close_abruptly() const;

 private:
  explicit Socket(int descriptor);

  void set(int level, int option, int value) const;
  void tune_tcp() const;

  int descriptor_;
};

}  // namespace sluice::wire
