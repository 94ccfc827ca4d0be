#pragma once

// The HTTP server of a running flow.

#include <memory>
#include <string>

#include <sluice/tools/api/listen_address.hpp>
#include <sluice/tools/api/taps.hpp>
#include <sluice/tools/operate/deployment.hpp>

namespace sluice::cluster {
class Peers;
}

namespace sluice::api {

/// The parts of a running flow that the API's operations use. All must outlive the server.
struct ApiContext {
  Engine& engine;
  operate::Deployment& deployment;
  Taps& taps;
  std::string data_directory;
  TimePoint started;
  cluster::Peers* peers = nullptr;  ///< null outside a cluster
};

/// Serves the web UI and the API, and writes its address to `control/` for the commands. The destructor waits for calls
/// in progress.
class Server {
 public:
  /// Throws Error if it cannot listen.
  Server(ListenAddress address, ApiContext context);
  ~Server();

  const std::string& url() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice::api
