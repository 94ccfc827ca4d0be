#include <array>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>

#include <sluice/flows/base/abandonable.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/net/socket_address.hpp>

namespace sluice::net {
namespace {

/// Returns getaddrinfo's code.
int look_up(const HostPort& address, int flags, std::vector<SocketAddress>& found) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(address.host.c_str(), nullptr, &hints, &first); code != 0) return code;
  for (const addrinfo* it = first; it != nullptr; it = it->ai_next) found.emplace_back(*it->ai_addr, address.port);
  freeaddrinfo(first);
  return 0;
}

}  // namespace

SocketAddress::SocketAddress(const sockaddr& address, std::uint16_t port)
    : size(address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6)) {
  std::memcpy(&storage, &address, size);
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  const in_port_t ordered = htons(port);
  std::memcpy(reinterpret_cast<char*>(&storage) + offsetof(sockaddr_in, sin_port), &ordered, sizeof(ordered));
}

std::optional<SocketAddress> SocketAddress::parse(const HostPort& address) {
  std::vector<SocketAddress> found;
  return look_up(address, AI_NUMERICHOST, found) == 0 ? std::optional(found.front()) : std::nullopt;
}

SocketAddress SocketAddress::of_socket(int socket) {
  SocketAddress address;
  getsockname(socket, address.get(), &address.size);
  return address;
}

HostPort SocketAddress::host_port() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (family() == AF_INET) {
    sockaddr_in address{};
    std::memcpy(&address, &storage, sizeof(address));
    inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
    return {text.data(), ntohs(address.sin_port)};
  }
  sockaddr_in6 address{};
  std::memcpy(&address, &storage, sizeof(address));
  if (IN6_IS_ADDR_V4MAPPED(&address.sin6_addr)) {
    inet_ntop(AF_INET, &address.sin6_addr.s6_addr[12], text.data(), text.size());
  } else {
    inet_ntop(AF_INET6, &address.sin6_addr, text.data(), text.size());
  }
  return {text.data(), ntohs(address.sin6_port)};
}

std::vector<SocketAddress> resolve(const HostPort& address, Duration timeout, const std::stop_token& stop) {
  if (const std::optional<SocketAddress> literal = SocketAddress::parse(address)) return {*literal};

  // getaddrinfo can be neither cancelled nor given a time limit.
  std::stop_source give_up;
  const std::stop_callback on_stop(stop, [&] { give_up.request_stop(); });
  const std::jthread timer([&](const std::stop_token& done) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, done, timeout, [] { return false; });
    give_up.request_stop();
  });
  try {
    return run_abandonable(
        [address] {
          std::vector<SocketAddress> found;
          const int code = look_up(address, 0, found);
          if (code != 0) throw Outage("the host name cannot be looked up: {}", gai_strerror(code));
          return found;
        },
        give_up.get_token());
  } catch (const Stopped&) {
    if (stop.stop_requested()) throw;
    throw Outage("the host name was not looked up within {}", to_text(timeout));
  }
}

}  // namespace sluice::net
