#pragma once

// The state that the parts of an Engine share: the current flow, its running instance, and the two locks that guard
// them. Each part has one job:
//
//   engine_supervisor.hpp   starts and stops the flow, and restarts it after a failure
//   flow_changes.hpp        reloads and repairs, each under a PauseGuard
//   processor_control.hpp   stops, starts and terminates single processors
//   direct_input.hpp        takes flowfiles and signals from the application
//   engine_status.hpp       reports statistics and troubles

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/engine/flow_instance.hpp>
#include <sluice/actors/engine/started_services.hpp>

namespace sluice::engine {

struct EngineState {
  /// The references must outlive it.
  EngineState(Flow first_flow, const EngineOptions& options, Environment& environment,
              metrics::BulletinLog& bulletin_log);

  /// Throws Outage if the store is not open. The engine cannot restart while the result lives. Takes `mutex`.
  std::shared_ptr<FlowInstance> open_instance();

  /// The same, but also throws Outage unless accepts_commands().
  std::shared_ptr<FlowInstance> ready_instance();

  /// The store of open_instance(), which the result keeps alive.
  std::shared_ptr<store::Store> open_store();

  /// Whether there is an instance whose actors are those of `flow`. The caller holds `mutex`.
  bool accepts_commands() const { return instance && !is_instance_stale; }

  /// Throws Error if the flow has no such processor. The caller holds one of the two locks.
  std::size_t node_named(std::string_view name) const;

  /// Replaces the flow. The caller holds both locks, and no actor may be running.
  void adopt(Flow next);

  /// Stops the services that neither `flow` nor a task that was left behind uses. The caller holds `command_mutex`.
  void stop_unused_services();

  /// Throws Error if the data directory is no longer the one on which the engine started.
  void check_data_directory() const;

  Flow flow;  ///< changed only under both locks
  QueueRenames renamed;
  metrics::FlowMetrics metrics;
  host::ActorSystem system;

  /// Holds the supervisor's actor. The engine's callers wait on it for the flags below, so whoever sets one of those
  /// calls wake_waiters().
  host::ActorGroup actors{system, {}};

  std::unique_ptr<cluster::Membership> membership;  ///< null outside a cluster
  EngineContext context;
  StartedServices services{context.environment, context.bulletin_log.logger()};
  std::optional<std::string> directory_identity;  ///< set once, by the first start

  std::atomic<std::uint64_t> unsynced_inputs = 0;  ///< calls of Engine::send() whose flowfiles are not yet durable
  std::atomic<std::uint64_t> failed_instances = 0;
  std::atomic<bool> has_failed = false;         ///< the latest instance
  std::atomic<bool> has_paused = false;         ///< the instance has reported that it is idle and paused
  std::atomic<bool> is_reopening = false;       ///< the instance is closing for new settings, and not for a failure
  std::atomic<bool> is_instance_stale = false;  ///< the instance's actors are not those of `flow`
  std::atomic<bool> is_stopping = false;

  /// Held by whoever gives the instance a command, for as long as the command takes. Taken before `mutex`.
  std::timed_mutex command_mutex;

  std::mutex mutex;                        ///< guards all below
  std::shared_ptr<FlowInstance> instance;  ///< null between a failure and the restart
  ProcessorNames stopped_processors;       ///< changed only under both locks
  bool is_stopped = false;
  std::string down_reason;  ///< why the latest instance ended
};

}  // namespace sluice::engine
