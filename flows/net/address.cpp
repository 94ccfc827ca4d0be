#include <utility>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/net/address.hpp>

namespace sluice::net {

Authority::Authority(std::string_view text) : host(text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) return;
  host = text.substr(0, colon);
  port = text.substr(colon + 1);
}

std::string host_in(std::string_view authority) {
  const std::string_view host = Authority(authority).host;
  return std::string(host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host);
}

bool is_loopback(const std::string& host) {
  in_addr address{};
  return equals_ignoring_case(host, "localhost") || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET);
}

std::optional<HostPort> HostPort::parse(std::string_view text) {
  std::string host = host_in(text);
  const std::optional<std::int64_t> port = parse_integer(Authority(text).port.value_or(""));
  if (host.empty() || !port || !std::in_range<std::uint16_t>(*port)) return std::nullopt;
  return HostPort{std::move(host), static_cast<std::uint16_t>(*port)};
}

std::string HostPort::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

}  // namespace sluice::net
