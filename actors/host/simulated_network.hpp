#pragma once

// The network of a Simulation. A test puts servers on it, and the network cuts them off and brings them back as the
// seed decides. Clients get real sockets, so a processor and its client library run just as they do outside a test.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>

#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/os/network.hpp>

namespace sluice::host {

/// An address that has no simulated server is on the real network. Use it only on the thread that drives the
/// simulation.
class SimulatedNetwork final : public Network {
 public:
  /// Is given all that the client has sent so far. Returns the answer, after which the connection closes, or nothing to
  /// wait for more. It runs on another thread while the client waits, and must not throw.
  using Server = std::function<std::optional<std::string>(std::string_view received)>;

  /// `clock` must outlive the network.
  SimulatedNetwork(const Environment& clock, std::uint64_t seed);
  SimulatedNetwork(const SimulatedNetwork&) = delete;
  SimulatedNetwork& operator=(const SimulatedNetwork&) = delete;
  ~SimulatedNetwork() override;

  /// `address` is an IP address and a port, such as `127.0.0.1:8080`.
  void serve(const std::string& address, Server server);

  /// From now on, about one in `attempts` attempts to connect begins an outage of its server, which lasts from 1 ms to
  /// 16 s on the simulation's clock. Zero, as at the start, means no outages, and ends those that have begun.
  void fail_one_in(std::uint32_t attempts) { fail_one_in_ = attempts; }

  /// How many attempts to connect have met an outage.
  std::size_t refusals() const { return refusals_; }

  Socket open_socket(const sockaddr& peer) override;

 private:
  struct Host {
    Server server;
    TimePoint down_until;
  };
  class Connection;

  bool is_down(Host& host);

  const Environment& clock_;
  std::mt19937_64 random_;
  std::uint32_t fail_one_in_ = 0;
  std::size_t refusals_ = 0;
  std::map<std::string, Host> hosts_;
  std::list<Connection> connections_;
};

}  // namespace sluice::host
