#pragma once

// Addresses as the kernel takes them, and the look-up of host names.

#include <optional>
#include <stop_token>
#include <vector>

#include <sys/socket.h>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/net/address.hpp>

namespace sluice::net {

/// An IPv4 or IPv6 address with a port.
struct SocketAddress {
  SocketAddress() = default;
  SocketAddress(const sockaddr& address, std::uint16_t port);

  /// Nothing unless the host is written as an address. No name is looked up.
  static std::optional<SocketAddress> parse(const HostPort& address);

  /// The address that a socket is bound to.
  static SocketAddress of_socket(int socket);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  int family() const { return storage.ss_family; }

  /// An IPv4 address that is mapped into IPv6 is written as IPv4.
  HostPort host_port() const;

  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);
};

/// All addresses of the host, at least one. Throws Outage with the bare reason, and Stopped.
std::vector<SocketAddress> resolve(const HostPort& address, Duration timeout, const std::stop_token& stop);

}  // namespace sluice::net
