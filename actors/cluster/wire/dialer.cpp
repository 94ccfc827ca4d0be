#include <algorithm>
#include <utility>

#include <sluice/actors/cluster/wire/dialer.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::wire {
namespace {

constexpr Duration shortest_pause = std::chrono::milliseconds(50);
constexpr Duration longest_pause = std::chrono::seconds(1);

/// Fewer failures are usual while the other node starts.
constexpr std::size_t failures_worth_a_warning = 5;

}  // namespace

Dialer::Dialer(Network& network, std::string node, std::string address, CertificateReloader& certificates,
               Duration timeout, std::shared_ptr<spdlog::logger> logger, OnAuthenticated on_authenticated)
    : network_(network),
      node_(std::move(node)),
      address_(std::move(address)),
      certificates_(certificates),
      timeout_(timeout),
      warn_(std::move(logger)),
      on_authenticated_(std::move(on_authenticated)),
      timer_(network) {
  look_up();
}

void Dialer::reset_backoff() {
  failures_ = 0;
  last_warning_.clear();
}

void Dialer::retry(const std::string& reason) {
  const Duration pause = std::min(shortest_pause * (1 << std::min<std::size_t>(failures_, 8)), longest_pause);
  if (++failures_ >= failures_worth_a_warning && reason != last_warning_) {
    last_warning_ = reason;
    warn_(fmt::format("cannot link to node {} at {}, and will keep trying: {}", printable(node_), printable(address_),
                      reason));
  }
  lookup_.reset();
  connection_.reset();
  timer_.start(pause, [this] { look_up(); });
}

void Dialer::look_up() {
  try {
    lookup_.emplace(
        network_, parse_address(address_), [this](const std::vector<net::HostPort>& found) { connect(found); },
        [this](const std::string& reason) { retry(reason); });
  } catch (const std::exception& error) {
    retry(error.what());
  }
}

void Dialer::connect(const std::vector<net::HostPort>& addresses) {
  try {
    connection_ =
        std::make_unique<TlsConnection>(network_, addresses[failures_ % addresses.size()], certificates_.current(),
                                        TlsConnection::Handshake{timeout_, [this] { finish_handshake(); },
                                                                 [this](const std::string& reason) { retry(reason); }});
  } catch (const std::exception& error) {
    retry(error.what());
  }
}

void Dialer::finish_handshake() {
  try {
    if (const std::string name = connection_->peer_certificate().node; name != node_) {
      throw Error("the node there has the certificate of {}", quote(name));
    }
    on_authenticated_(std::move(connection_));
  } catch (const std::exception& error) {
    retry(error.what());
  }
}

}  // namespace sluice::wire
