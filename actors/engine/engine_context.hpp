#pragma once

// What each FlowInstance borrows from its engine. All of it lasts as long as the engine, across restarts and reloads.

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/actors/engine/queue_renames.hpp>
#include <sluice/actors/host/actor_group.hpp>
#include <sluice/actors/metrics/bulletin_log.hpp>
#include <sluice/actors/metrics/flow_metrics.hpp>

namespace sluice::cluster {
class Membership;
}

namespace sluice::engine {

using Processors = std::vector<std::unique_ptr<Processor>>;  ///< by node
using ProcessorNames = std::set<std::string, std::less<>>;

struct EngineContext {
  const Flow& flow;             ///< replaced only while no actor can read it
  const QueueRenames& renamed;  ///< by the last reload
  const EngineOptions& options;
  Environment& environment;
  metrics::BulletinLog& bulletin_log;
  metrics::FlowMetrics& metrics;
  const host::ActorSystem& system;
  cluster::Membership* membership = nullptr;  ///< null outside a cluster

  // These are called from the actors' threads. See IdleDetector for the first two.
  std::function<void(std::uint64_t ticket)> on_settled;
  std::function<void()> on_paused;
  std::function<void(const std::string& reason)> on_failed;
};

}  // namespace sluice::engine
