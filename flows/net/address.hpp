#pragma once

// Network addresses as users and peers write them: `example.org:80`, `10.0.0.1:80` and `[::1]:80`.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::net {

/// The two halves of `HOST` or `HOST:PORT` as they are written, unchecked. They point into the text.
struct Authority {
  explicit Authority(std::string_view text);

  std::string_view host;  ///< an IPv6 address keeps its brackets
  std::optional<std::string_view> port;
};

/// The host of `HOST` or `HOST:PORT`, without brackets.
std::string host_in(std::string_view authority);

/// Whether the host is `localhost` or a loopback address. No name is looked up.
bool is_loopback(const std::string& host);

struct HostPort {
  /// Nothing unless the text has both a host and a port from 0 to 65535. The caller knows best what to tell the user.
  static std::optional<HostPort> parse(std::string_view text);

  /// `HOST:PORT`, with an IPv6 address in brackets.
  std::string text() const;

  bool is_loopback() const { return net::is_loopback(host); }

  bool operator==(const HostPort&) const = default;

  std::string host;  ///< a name or an address, without brackets
  std::uint16_t port = 0;
};

}  // namespace sluice::net
