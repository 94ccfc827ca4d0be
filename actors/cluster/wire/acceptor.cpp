#include <algorithm>

#include <sluice/actors/cluster/wire/acceptor.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::wire {
namespace {

/// With no descriptors left the socket stays readable, and trying again at once would spin.
constexpr Duration pause_after_failure = std::chrono::milliseconds(100);

Socket listening_on(const std::string& address) {
  try {
    return Socket::listen_on(Lookup::first(HostPort::parse(address)));
  } catch (const Error& error) {
    throw Error("cannot listen for other nodes on {}: {}; choose another address or port", quote(address),
                error.what());
  }
}

}  // namespace

Acceptor::Acceptor(EventLoop& loop, const std::string& address, CertificateReloader& keyring, Duration timeout,
                   std::shared_ptr<spdlog::logger> logger, Secured admit)
    : loop_(loop),
      keyring_(keyring),
      timeout_(timeout),
      warn_(std::move(logger)),
      admit_(std::move(admit)),
      socket_(listening_on(address)),
      port_(socket_.port()),
      watch_(loop, socket_),
      pause_(loop) {}

void Acceptor::start() {
  watch_.when_readable([this] { accept(); });
}

void Acceptor::accept() {
  try {
    SocketAddress client;
    if (std::optional<Socket> socket = socket_.accept(client)) greet(std::move(*socket), client.numeric().host);
    start();
  } catch (const Error& error) {
    warn_(fmt::format("cannot take a connection on the cluster's port {}: {}", port_, error.what()));
    pause_.start(pause_after_failure, [this] { start(); });
  }
}

void Acceptor::greet(Socket socket, const std::string& host) {
  if (clients_.size() >= most_handshakes) make_room();
  const std::uint64_t number = ++arrivals_;
  const auto on_done = [this, number](std::unique_ptr<TlsStream> stream) {
    try {
      admit_(std::move(stream));
      clients_.erase(number);
    } catch (const Error& error) {
      refuse(number, error.what());
    }
  };
  auto handshake = std::make_unique<Handshake>(
      loop_, std::make_unique<TlsStream>(std::move(socket), keyring_.current(), Side::acceptor), timeout_, on_done,
      [this, number](const std::string& reason) { refuse(number, reason); });
  clients_.emplace(number, Client{host, std::move(handshake)});
}

void Acceptor::make_room() {
  std::map<std::string_view, std::size_t> from_host;
  for (const auto& [number, client] : clients_) ++from_host[client.host];
  // A peer has few connections, speaks at once and is soon done. So: the busiest host, the silent, the oldest.
  const auto suspicion = [&](const auto& entry) {
    const bool has_had_time = arrivals_ - entry.first >= most_handshakes / 4;
    return std::pair(from_host[entry.second.host], has_had_time && entry.second.handshake->is_silent());
  };
  refuse(std::ranges::max_element(clients_, {}, suspicion)->first, "too many handshakes are unfinished");
}

void Acceptor::refuse(std::uint64_t number, const std::string& reason) {
  warn_(fmt::format("refused a client from {} on the cluster's port: {}", clients_.at(number).host, reason));
  clients_.erase(number);
}

}  // namespace sluice::wire
