#pragma once

// The network of a Simulation. It cuts servers off and brings them back as the seed decides. While a server is up its
// clients get real sockets, so a processor and its client library run just as they do outside a test.

#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <string>

#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/os/network.hpp>

namespace sluice::host {

/// An outage refuses new connections, and leaves open ones alone. Use it only on the thread that drives the simulation.
class SimulatedNetwork final : public Network {
 public:
  /// `clock` must outlive the network.
  SimulatedNetwork(const Environment& clock, std::uint64_t seed) : clock_(clock), random_(seed) {}

  /// From now on, about one in `attempts` attempts to connect begins an outage of its server, which lasts from 1 ms to
  /// 16 s on the simulation's clock. Zero, as at the start, means no outages, and ends those that have begun.
  void fail_one_in(std::uint32_t attempts) { fail_one_in_ = attempts; }

  /// How many attempts to connect have met an outage.
  std::size_t refusals() const { return refusals_; }

  int open_socket(const sockaddr& peer) override;

 private:
  bool is_down(const sockaddr& peer);

  const Environment& clock_;
  std::mt19937_64 random_;
  std::uint32_t fail_one_in_ = 0;
  std::size_t refusals_ = 0;
  std::map<std::string, TimePoint> down_until_;  ///< by the bytes of a server's address
};

}  // namespace sluice::host
