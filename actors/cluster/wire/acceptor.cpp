#include <algorithm>
#include <utility>

#include <sluice/actors/cluster/wire/acceptor.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::wire {
namespace {

TcpListener listen_on(Network& network, const std::string& address) {
  try {
    return {network, parse_address(address)};
  } catch (const Error& error) {
    throw Error("cannot listen for other nodes on {}: {}; choose another address or port", quote(address),
                error.what());
  }
}

}  // namespace

Acceptor::Acceptor(Network& network, const std::string& address, CertificateReloader& certificates, Duration timeout,
                   std::shared_ptr<spdlog::logger> logger, OnAuthenticated on_authenticated)
    : network_(network),
      certificates_(certificates),
      timeout_(timeout),
      warn_(std::move(logger)),
      on_authenticated_(std::move(on_authenticated)),
      listener_(listen_on(network, address)) {}

void Acceptor::start() {
  listener_.start(
      [this](os::Descriptor socket, const net::HostPort& client) { begin_handshake(std::move(socket), client.host); },
      [this](const std::string& reason) {
        warn_(fmt::format("cannot take a connection on the cluster's port {}: {}", port(), reason));
      });
}

void Acceptor::begin_handshake(os::Descriptor socket, const std::string& host) {
  if (clients_.size() >= most_handshakes) make_room();
  SLUICE_ASSERT(clients_.size() < most_handshakes);
  const std::uint64_t number = ++arrivals_;
  TlsConnection::Handshake handshake{timeout_, [this, number] { finish_handshake(number); },
                                     [this, number](const std::string& reason) { refuse(number, reason); }};
  clients_.emplace(number,
                   Client{host, std::make_unique<TlsConnection>(network_, std::move(socket), certificates_.current(),
                                                                std::move(handshake))});
}

void Acceptor::finish_handshake(std::uint64_t number) {
  try {
    on_authenticated_(std::move(clients_.at(number).connection));
    clients_.erase(number);
  } catch (const std::exception& error) {
    refuse(number, error.what());
  }
}

void Acceptor::make_room() {
  std::map<std::string_view, std::size_t> from_host;
  for (const auto& [number, client] : clients_) ++from_host[client.host];
  // A real node opens few connections, sends at once and is soon done. So the client to drop is from the host with the
  // most connections; among those, one that has sent nothing; and among those, the oldest.
  const auto suspicion = [&](const auto& entry) {
    const bool has_had_time = arrivals_ - entry.first >= most_handshakes / 4;
    return std::pair(from_host[entry.second.host], has_had_time && entry.second.connection->is_silent());
  };
  refuse(std::ranges::max_element(clients_, {}, suspicion)->first, "too many handshakes are unfinished");
}

void Acceptor::refuse(std::uint64_t number, const std::string& reason) {
  warn_(fmt::format("refused a client from {} on the cluster's port: {}", clients_.at(number).host, reason));
  clients_.erase(number);
}

}  // namespace sluice::wire
