#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include <arpa/inet.h>
#include <sys/socket.h>

#include <sluice/actors/cluster/wire/tls_connection.hpp>
#include <sluice/actors/cluster/wire/tls_tunnel.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::wire {
namespace {

constexpr Duration handshake_timeout = std::chrono::seconds(4);

constexpr const char* loopback = "127.0.0.1";

/// Whether `get_address`, which is getsockname or getpeername, gives this IPv4 address for the socket.
bool has_address(int socket, decltype(getsockname) get_address, const net::HostPort& expected) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  return get_address(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0 && address.sin_family == AF_INET &&
         address.sin_addr.s_addr == inet_addr(expected.host.c_str()) && ntohs(address.sin_port) == expected.port;
}

/// Whether one of this process's sockets is connected from `client` to `port` on loopback.
bool is_of_this_process(const net::HostPort& client, std::uint16_t port) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
    const auto socket = static_cast<int>(parse_integer(entry.path().filename().native()).value_or(-1));
    if (has_address(socket, getsockname, client) && has_address(socket, getpeername, {loopback, port})) return true;
  }
  if (unreadable) throw Error("cannot read /proc/self/fd: {}", unreadable.message());
  return false;
}

}  // namespace

/// One server's local port and connections. All but port() and failure() is for the network's control thread.
class TlsTunnel::Forwarder {
 public:
  Forwarder(TlsTunnel& tunnel, net::HostPort server)
      : tunnel_(tunnel), server_(std::move(server)), listener_(tunnel.network_, {loopback, 0}) {}

  std::uint16_t port() const { return listener_.port(); }
  const std::string& failure() const { return failure_; }

  void start() {
    listener_.start(
        [this](os::Descriptor socket, const net::HostPort& client) {
          if (is_of_this_process(client, port())) look_up(std::move(socket));
        },
        [this](const std::string& reason) { record_failure(reason); });
  }

 private:
  struct Client {
    os::Descriptor socket;  ///< until the relay takes it
    std::unique_ptr<NameLookup> lookup;
    std::unique_ptr<TlsConnection> connection;
  };

  void look_up(os::Descriptor socket) {
    const std::uint64_t number = ++last_number_;
    const auto on_found = [this, number](const std::vector<net::HostPort>& found) {
      addresses_ = found;
      connect(number);
    };
    // While DNS fails, the server is most likely where it was.
    const auto on_failed = [this, number](const std::string& reason) {
      addresses_.empty() ? end(number, reason) : connect(number);
    };
    auto lookup = std::make_unique<NameLookup>(tunnel_.network_, server_, on_found, on_failed);
    clients_.emplace(number, Client{std::move(socket), std::move(lookup)});
  }

  void connect(std::uint64_t number) {
    try {
      clients_.at(number).connection = std::make_unique<TlsConnection>(
          tunnel_.network_, addresses_[(number - 1) % addresses_.size()], tunnel_.context_,
          TlsConnection::Handshake{handshake_timeout, [this, number] { relay(number); },
                                   [this, number](const std::string& reason) { end(number, reason); }},
          server_.host);
    } catch (const std::exception& error) {
      end(number, error.what());
    }
  }

  void relay(std::uint64_t number) {
    try {
      Client& client = clients_.at(number);
      client.connection->relay(std::move(client.socket), counts_,
                               [this, number](const std::string& reason) { end(number, reason); });
    } catch (const std::exception& error) {
      end(number, error.what());
    }
  }

  void end(std::uint64_t number, const std::string& reason) {
    record_failure(reason);
    clients_.erase(number);
  }

  void record_failure(const std::string& reason) {
    const std::lock_guard lock(tunnel_.failures_mutex_);
    failure_ = fmt::format("{}:{}: {}", server_.host, server_.port, reason);
  }

  TlsTunnel& tunnel_;
  const net::HostPort server_;
  TcpListener listener_;
  std::vector<net::HostPort> addresses_;
  ByteCounts counts_;
  std::map<std::uint64_t, Client> clients_;
  std::uint64_t last_number_ = 0;
  std::string failure_;
};

TlsTunnel::TlsTunnel(const std::vector<net::HostPort>& servers, const TlsClientFiles& files)
    : context_(files), network_("tunnel", [](const std::string& /*reason*/) {}) {
  for (const net::HostPort& server : servers) forwarders_.push_back(std::make_unique<Forwarder>(*this, server));
  network_.post([this] {
    for (const auto& forwarder : forwarders_) forwarder->start();
  });
}

TlsTunnel::~TlsTunnel() { network_.stop(); }

std::vector<std::uint16_t> TlsTunnel::ports() const {
  std::vector<std::uint16_t> ports;
  ports.reserve(forwarders_.size());
  for (const auto& forwarder : forwarders_) ports.push_back(forwarder->port());
  return ports;
}

std::string TlsTunnel::failures() const {
  const std::lock_guard lock(failures_mutex_);
  std::string text;
  for (const auto& forwarder : forwarders_) {
    if (!forwarder->failure().empty()) text += (text.empty() ? "" : "; ") + forwarder->failure();
  }
  return text;
}

}  // namespace sluice::wire
