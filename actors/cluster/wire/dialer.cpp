#include <algorithm>

#include <sluice/actors/cluster/wire/dialer.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::wire {
namespace {

constexpr Duration shortest_pause = std::chrono::milliseconds(50);
constexpr Duration longest_pause = std::chrono::seconds(1);

/// Fewer are usual while a peer starts.
constexpr std::size_t failures_worth_a_warning = 5;

}  // namespace

Dialer::Dialer(EventLoop& loop, std::string node, std::string address, CertificateReloader& keyring, Duration timeout,
               std::shared_ptr<spdlog::logger> logger, Secured admit)
    : loop_(loop),
      node_(std::move(node)),
      address_(std::move(address)),
      keyring_(keyring),
      timeout_(timeout),
      warn_(std::move(logger)),
      admit_(std::move(admit)),
      timer_(loop) {
  look_up();
}

void Dialer::succeed() {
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
  handshake_.reset();
  timer_.start(pause, [this] { look_up(); });
}

void Dialer::look_up() {
  try {
    lookup_.emplace(
        loop_, HostPort::parse(address_), [this](const std::vector<SocketAddress>& found) { connect(found); },
        [this](const std::string& reason) { retry(reason); });
  } catch (const std::exception& error) {
    retry(error.what());
  }
}

void Dialer::connect(const std::vector<SocketAddress>& addresses) {
  try {
    Socket socket = Socket::connect_to(addresses[failures_ % addresses.size()]);
    handshake_.emplace(
        loop_, std::make_unique<TlsStream>(std::move(socket), keyring_.current(), Side::dialer), timeout_,
        [this](std::unique_ptr<TlsStream> stream) { finish(std::move(stream)); },
        [this](const std::string& reason) { retry(reason); });
  } catch (const Error& error) {
    retry(error.what());
  }
}

void Dialer::finish(std::unique_ptr<TlsStream> stream) {
  handshake_.reset();
  try {
    if (const std::string name = stream->peer_certificate().node; name != node_) {
      throw Error("the node there has the certificate of {}", quote(name));
    }
    admit_(std::move(stream));
  } catch (const Error& error) {
    retry(error.what());
  }
}

}  // namespace sluice::wire
