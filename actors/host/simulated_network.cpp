#include <array>
#include <atomic>
#include <thread>
#include <utility>

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sluice/actors/host/simulated_network.hpp>
#include <sluice/flows/net/address.hpp>
#include <sluice/flows/os/kernel_file.hpp>

namespace sluice::host {
namespace {

/// The longest outage is 2^14 ms, which is more than the engine's longest pause between two tries.
constexpr unsigned outage_doublings = 14;

std::string address_of(const sockaddr& peer) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(&peer, peer.sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in), host.data(), host.size(),
              port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return net::HostPort{host.data(), static_cast<std::uint16_t>(parse_integer(port.data()).value_or(0))}.text();
}

}  // namespace

/// The server's end of a socket pair, with the thread that answers on it.
class SimulatedNetwork::Connection {
 public:
  Connection(int descriptor, Server server)
      : descriptor_(descriptor), thread_([this, server = std::move(server)] {
          answer(server);
          shutdown(descriptor_, SHUT_RDWR);
          is_over_ = true;
        }) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  ~Connection() {
    shutdown(descriptor_, SHUT_RDWR);
    thread_.join();
    close(descriptor_);
  }

  bool is_over() const { return is_over_; }

 private:
  void answer(const Server& server) const {
    std::string received;
    std::optional<std::string> reply;
    for (std::array<char, 16384> buffer{}; !reply; reply = server(received)) {
      const ssize_t size = os::retry_on_eintr([&] { return read(descriptor_, buffer.data(), buffer.size()); });
      if (size <= 0) return;
      received.append(buffer.data(), static_cast<std::size_t>(size));
    }
    for (std::string_view rest = *reply; !rest.empty();) {
      const ssize_t size =
          os::retry_on_eintr([&] { return send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL); });
      if (size <= 0) return;
      rest.remove_prefix(static_cast<std::size_t>(size));
    }
  }

  int descriptor_;
  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

SimulatedNetwork::SimulatedNetwork(const Environment& clock, std::uint64_t seed) : clock_(clock), random_(seed) {}

SimulatedNetwork::~SimulatedNetwork() = default;

void SimulatedNetwork::serve(const std::string& address, Server server) { hosts_[address] = {std::move(server), {}}; }

bool SimulatedNetwork::is_down(Host& host) {
  if (fail_one_in_ == 0) return false;
  const TimePoint now = clock_.now();
  if (now >= host.down_until && random_() % fail_one_in_ == 0) {
    host.down_until = now + std::chrono::milliseconds(1U << (random_() % (outage_doublings + 1)));
  }
  return now < host.down_until;
}

Network::Socket SimulatedNetwork::open_socket(const sockaddr& peer) {
  const auto host = hosts_.find(address_of(peer));
  if (host == hosts_.end()) return Network::open_socket(peer);
  if (is_down(host->second)) {
    ++refusals_;
    return {};
  }
  connections_.remove_if([](const Connection& connection) { return connection.is_over(); });
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return {};
  connections_.emplace_back(ends[0], host->second.server);
  return {.descriptor = ends[1], .is_connected = true};
}

}  // namespace sluice::host
