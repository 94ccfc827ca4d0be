#include <utility>

#include <ifaddrs.h>
#include <netinet/in.h>

#include <sluice/flows/modules/sockets/listen/receiver.hpp>
#include <sluice/flows/sdk/socket_calls.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {
namespace {

constexpr Duration time_between_warnings = std::chrono::seconds(10);

/// An interface's first IPv4 address, or else its first IPv6 address.
net::SocketAddress address_to_bind(const ListenerOptions& options) {
  const std::string host = options.interface == "localhost" ? "127.0.0.1" : options.interface;
  if (const auto literal = net::SocketAddress::parse({host, options.port})) return *literal;

  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0)
    throw Outage("cannot list the network interfaces: {}", std::generic_category().message(errno));
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* it = first; it != nullptr; it = it->ifa_next) {
      if (it->ifa_addr != nullptr && it->ifa_addr->sa_family == family && equals_ignoring_case(it->ifa_name, host)) {
        return {*it->ifa_addr, options.port};
      }
    }
  }
  throw Outage("no network interface {} has an address here; set {} to an interface's name or to an IP address",
               quote(host), listener_property::interface);
}

std::string_view advice_for(int code) {
  if (code == EADDRINUSE) return "; stop what uses the port, or choose another";
  if (code == EACCES) return "; a port below 1024 needs the capability CAP_NET_BIND_SERVICE";
  if (code == EADDRNOTAVAIL) return "; Local Network Interface must be one of this host's own addresses";
  return {};
}

}  // namespace

os::Descriptor open_listening_socket(const ListenerOptions& options) {
  const net::SocketAddress address = address_to_bind(options);
  const bool is_tcp = options.protocol == Protocol::tcp;
  os::Descriptor listener(
      socket(address.family(), (is_tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (const int number = listener.number(); number >= 0) {
    // For UDP this option would let two listeners share the port, and each get some of the datagrams.
    if (is_tcp) net::set_option(number, SOL_SOCKET, SO_REUSEADDR, 1);
    if (is_tcp && options.keeps_alive) net::set_option(number, SOL_SOCKET, SO_KEEPALIVE, 1);
    if (address.family() == AF_INET6) net::set_option(number, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    net::set_buffer_size(number, SO_RCVBUF, options.socket_buffer);
    if (bind(number, address.get(), address.size) == 0 && (!is_tcp || listen(number, SOMAXCONN) == 0)) return listener;
  }
  const int code = errno;
  throw Outage("cannot listen on {}://{}: {}{}", scheme_of(options.protocol), address.host_port().text(),
               std::generic_category().message(code), advice_for(code));
}

std::optional<Duration> WarningLimiter::report(Step& step, const std::function<std::string(std::uint64_t)>& words) {
  if (unreported_ == 0) return std::nullopt;
  const Clock::time_point now = Clock::now();
  if (now < quiet_until_) return quiet_until_ - now;
  quiet_until_ = now + time_between_warnings;
  step.log(LogLevel::warn, words(std::exchange(unreported_, 0)));
  return std::nullopt;
}

}  // namespace sluice::sockets_module
