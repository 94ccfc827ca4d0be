#include <array>
#include <cerrno>
#include <system_error>

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <sluice/actors/cluster/wire/sockets.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/os/kernel_file.hpp>

namespace sluice::wire {
namespace {

constexpr int stream = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

/// The kernel gives no more than `net.core.wmem_max`.
constexpr int pair_buffer_bytes = 1 << 20;

// An idle link to a machine that has vanished ends after 25 s.
constexpr int seconds_before_probes = 10;
constexpr int seconds_between_probes = 5;
constexpr int probes = 3;

[[noreturn]] void fail() { throw Error(std::generic_category().message(errno)); }

std::size_t moved(ssize_t result) {
  if (result >= 0) return static_cast<std::size_t>(result);
  if (errno != EAGAIN) fail();
  return 0;
}

const sockaddr* raw(const SocketAddress& address) { return reinterpret_cast<const sockaddr*>(&address.bytes); }
sockaddr* raw(SocketAddress& address) { return reinterpret_cast<sockaddr*>(&address.bytes); }

}  // namespace

HostPort HostPort::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::int64_t port = colon == std::string_view::npos ? -1 : parse_integer(text.substr(colon + 1)).value_or(-1);
  if (host.empty() || port < 0 || port > UINT16_MAX) throw Error("{} is not HOST:PORT", quote(text));
  return {std::string(host), static_cast<std::uint16_t>(port)};
}

bool HostPort::is_loopback() const {
  in_addr address{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET);
}

HostPort SocketAddress::numeric() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(raw(*this), size, host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), static_cast<std::uint16_t>(parse_integer(port.data()).value_or(0))};
}

Socket::Socket(int descriptor) : descriptor_(descriptor) {
  if (descriptor < 0) fail();
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Socket Socket::listen_on(const SocketAddress& address) {
  Socket socket(::socket(address.bytes.ss_family, stream, 0));
  socket.set(SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(socket.descriptor_, raw(address), address.size) != 0 || listen(socket.descriptor_, SOMAXCONN) != 0) fail();
  return socket;
}

Socket Socket::connect_to(const SocketAddress& address) {
  Socket socket(::socket(address.bytes.ss_family, stream, 0));
  // The port that this end is given may be one that a node on this machine is about to listen on.
  socket.set(SOL_SOCKET, SO_REUSEADDR, 1);
  socket.tune_tcp();
  if (connect(socket.descriptor_, raw(address), address.size) != 0 && errno != EINPROGRESS) fail();
  return socket;
}

std::pair<Socket, Socket> Socket::pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, stream, 0, ends.data()) != 0) fail();
  std::pair<Socket, Socket> pair{Socket(ends[0]), Socket(ends[1])};
  pair.first.set(SOL_SOCKET, SO_SNDBUF, pair_buffer_bytes);
  pair.second.set(SOL_SOCKET, SO_SNDBUF, pair_buffer_bytes);
  return pair;
}

std::uint16_t Socket::port() const {
  SocketAddress address;
  if (getsockname(descriptor_, raw(address), &address.size) != 0) fail();
  return address.numeric().port;
}

std::optional<Socket> Socket::accept(SocketAddress& client) const {
  const int accepted = accept4(descriptor_, raw(client), &client.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)) return std::nullopt;
  Socket socket(accepted);
  socket.tune_tcp();
  return socket;
}

std::size_t Socket::receive(std::span<char> buffer) const {
  const ssize_t result = os::retry_on_eintr([&] { return recv(descriptor_, buffer.data(), buffer.size(), 0); });
  if (result == 0) throw Error("the connection was closed");
  return moved(result);
}

std::size_t Socket::send(std::string_view bytes) const {
  return moved(os::retry_on_eintr([&] { return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }));
}

void Socket::close_abruptly() const {
  const linger never{.l_onoff = 1, .l_linger = 0};
  setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &never, sizeof never);
}

void Socket::set(int level, int option, int value) const {
  setsockopt(descriptor_, level, option, &value, sizeof value);
}

void Socket::tune_tcp() const {
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, seconds_before_probes);
  set(IPPROTO_TCP, TCP_KEEPINTVL, seconds_between_probes);
  set(IPPROTO_TCP, TCP_KEEPCNT, probes);
}

}  // namespace sluice::wire
