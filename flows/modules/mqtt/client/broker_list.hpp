#pragma once

// The brokers that a processor may connect to, and how it logs in: the properties that both processors have.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/mqtt/client/connection.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::mqtt_module {

/// Not thread-safe.
class BrokerList {
 public:
  /// Reads the properties of client_properties.hpp.
  explicit BrokerList(Setup& setup);

  /// The URIs, with commas between them.
  std::string text() const;

  /// What connect() sends. Its client id is empty if the flow gives none, and the caller must then set one.
  ConnectRequest& request() { return request_; }

  /// Tries each broker once, beginning with the one that last accepted. Throws Outage if none does. `on_doubt` is
  /// called whenever a broker may have accepted the client although no answer came.
  std::unique_ptr<Connection> connect(Environment& environment, const std::stop_token& stop,
                                      const std::function<void()>& on_doubt = {});

 private:
  struct Broker {
    std::string uri;
    net::HostPort address;
    bool uses_tls = false;
  };

  static Broker parse_uri(std::string_view uri);
  std::unique_ptr<Connection> connect_to(const Broker& broker, Network& network, const std::stop_token& stop,
                                         const std::function<void()>& on_doubt) const;

  std::vector<Broker> brokers_;
  std::size_t current_ = 0;
  std::shared_ptr<TlsProvider> tls_;
  Duration time_limit_;
  ConnectRequest request_;
  std::vector<Version> versions_;
};

/// It has 23 letters and digits, which is the most that every broker must accept.
std::string new_client_id(Environment& environment);

}  // namespace sluice::mqtt_module
