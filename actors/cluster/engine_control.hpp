#pragma once

// What Membership needs from its engine to change this node's role or to drain it. The engine implements it.

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <sluice/actors/metrics/statistics.hpp>
#include <sluice/flows/session/flow.hpp>
#include <sluice/storage/store/schema.hpp>

namespace sluice::cluster {

/// Thread-safe. Do not call it from an actor.
class EngineControl {
 public:
  virtual ~EngineControl() = default;

  /// Pauses the flow, stops the processors that `restarts` picks, calls `while_paused`, and then starts them again
  /// after Membership::reconcile(). Throws Outage, having changed nothing, if the flow cannot be paused.
  virtual void restart_processors(const std::function<bool(const Node&)>& restarts,
                                  const std::function<void()>& while_paused) = 0;

  virtual Statistics statistics() = 0;

  // These two throw Outage while the engine is restarting.

  /// Release the result soon: the engine cannot restart while it lives.
  virtual std::shared_ptr<const store::Store> store_to_read() = 0;

  /// Wakes the sources that have claimed input and not yet taken it. Returns the name of one, if there are any.
  virtual std::optional<std::string> wake_claiming_sources() = 0;
};

}  // namespace sluice::cluster
