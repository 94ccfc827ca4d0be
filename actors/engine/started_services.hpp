#pragma once

// The services that one engine has started. They stay started while the supervisor restarts the flow, and through each
// reload that keeps them.

#include <functional>
#include <list>
#include <memory>
#include <string>

#include <sluice/actors/engine/service_lease.hpp>
#include <sluice/flows/session/flow.hpp>

namespace spdlog {
class logger;
}

namespace sluice::engine {

/// Not thread-safe: EngineState::command_mutex guards it while the engine runs.
class StartedServices {
 public:
  /// The references must outlive it.
  StartedServices(Environment& environment, spdlog::logger& logger) : environment_(environment), logger_(logger) {}
  StartedServices(const StartedServices&) = delete;
  StartedServices& operator=(const StartedServices&) = delete;
  ~StartedServices() { stop_all(); }

  /// Starts the flow's services that are not yet started, each after those that it uses. Throws Error if one cannot
  /// start. Those before it then stay started.
  void start(const Flow& flow);

  /// Stops all services except the flow's, those for which `is_in_use`, and those that these use. The last to have
  /// started is the first to stop. What a service throws is logged.
  void stop_unused(const Flow& flow, const std::function<bool(const Service&)>& is_in_use);
  void stop_all();

 private:
  struct Entry {
    Entry(std::string service_name, const FlowService& service, const Flow& flow, Environment& environment);

    std::string name;
    std::string definition;
    std::shared_ptr<const Redactor> redactor;
    ServiceLease lease;
  };

  Environment& environment_;
  spdlog::logger& logger_;
  std::list<Entry> entries_;  ///< the last to have started comes first
};

}  // namespace sluice::engine
