#pragma once

#include <memory>
#include <string>

#include <sluice/tools/api/listen_address.hpp>
#include <sluice/tools/api/taps.hpp>
#include <sluice/tools/operate/deployment.hpp>

namespace sluice::cluster {
class Peers;
}

namespace sluice::api {

/// What the operations work on.
struct ApiContext {
  Engine& engine;
  operate::Deployment& deployment;
  Taps& taps;
  std::string data_directory;
  TimePoint started;
  cluster::Peers* peers = nullptr;  ///< null outside a cluster
};

/// Serves the page and the API, and tells the commands where. Its end waits for the calls that are under way.
class Server {
 public:
  /// Throws Error if it cannot listen.
  Server(ListenAddress site, ApiContext plant);
  ~Server();

  const std::string& url() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice::api
