#include <netinet/in.h>
#include <sys/socket.h>

#include <sluice/actors/host/simulated_network.hpp>

namespace sluice::host {
namespace {

/// The longest outage is 2^14 ms, which is more than the engine's longest pause between two tries.
constexpr unsigned outage_doublings = 14;

}  // namespace

bool SimulatedNetwork::is_down(const sockaddr& peer) {
  if (fail_one_in_ == 0) return false;
  const std::size_t size = peer.sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
  TimePoint& until = down_until_[std::string(reinterpret_cast<const char*>(&peer), size)];
  const TimePoint now = clock_.now();
  if (now >= until && random_() % fail_one_in_ == 0) {
    until = now + std::chrono::milliseconds(1U << (random_() % (outage_doublings + 1)));
  }
  return now < until;
}

int SimulatedNetwork::open_socket(const sockaddr& peer) {
  if (!is_down(peer)) return Network::open_socket(peer);
  ++refusals_;
  return -1;
}

}  // namespace sluice::host
