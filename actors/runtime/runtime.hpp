#pragma once

// What the actors of queues, processors and the cluster share while a flow runs: the flow, the store, the limits, and
// the way to the committer. engine::FlowInstance owns it, and it outlives those actors.

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <semaphore>
#include <stop_token>
#include <vector>

#include <sluice/actors/commit/group_concurrency_gate.hpp>
#include <sluice/actors/host/actor_group.hpp>
#include <sluice/actors/host/pool_executor.hpp>
#include <sluice/actors/metrics/bulletin_log.hpp>
#include <sluice/actors/metrics/flow_metrics.hpp>
#include <sluice/actors/runtime/cluster_role.hpp>
#include <sluice/actors/runtime/memory_budget.hpp>
#include <sluice/actors/runtime/sources.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/session/step_context.hpp>
#include <sluice/flows/session/trouble_list.hpp>
#include <sluice/storage/store/cluster_records.hpp>
#include <sluice/storage/store/shared_state.hpp>

namespace sluice::commit {
class Committer;
}

namespace sluice::signals {
class SignalStore;
}

namespace sluice::runtime {

/// Each member is either thread-safe, or changes only during ActorGroup::suspend_all(). Tasks on dedicated threads are
/// not suspended, so they must not read the flow or anything that is derived from it.
struct Runtime {
  const Flow& flow;
  const store::Topology& topology;
  const Sources sources;
  const bool fails_if_unreachable;  ///< see EngineOptions
  Environment& environment;
  metrics::BulletinLog& bulletin_log;
  store::Store& store;
  transactions::QueueStates& queues;
  metrics::FlowMetrics& metrics;
  host::ActorGroup& actors;
  commit::GroupConcurrencyGate& concurrency_gate;
  const ClusterRole* membership;  ///< null outside a cluster
  spdlog::logger& logger = bulletin_log.logger();
  session::Reachability shape = topology.shape();
  MemoryBudget budget{flow};
  host::PoolExecutor executor{actors, actors.threads() - 1};

  /// The troubles that belong to no processor. `/health` shows them to anyone, so they must quote no flowfile.
  session::TroubleList troubles;

  std::stop_source stop;
  /// Set while the flow is paused for a reload or a repair.
  std::atomic<bool> is_paused = false;
  /// If so, an actor starts no new work and waits for no timer.
  bool is_pausing_or_stopping() const { return is_paused || stop.stop_requested(); }

  std::counting_semaphore<> blocking_tasks{static_cast<std::ptrdiff_t>(flow.settings.blocking_tasks)};

  /// The state that processors share, such as the map cache. The mutex is held from the start of a run until its
  /// transaction is submitted, so that the changes commit in the order in which they were made.
  store::SharedState shared_state{store};
  std::mutex shared_state_mutex;

  /// Every transaction up to this sequence number is synced. It only grows.
  std::atomic<std::uint64_t> committed_sequence = 0;

  host::Address<commit::Committer> committer;
  host::Address<signals::SignalStore> signal_store;
  bool counts_descendants = false;   ///< if so, every transaction must pass through the signal store
  std::vector<bool> follows_splits;  ///< by node: whether a merge downstream needs to know when its splits end

  /// A processor's actor calls this when it has been unable to work for a while, and when it works again.
  std::function<void(std::size_t node, bool is_down)> report_health;

  // In a cluster.
  std::optional<store::MembershipRecord> membership_record;
  std::vector<bool> is_balanced;  ///< by connection

  /// The queue that a connection's producer fills. For a balanced connection that is the one before the load balancer.
  transactions::QueueState& producer_queue_of(std::size_t connection) const;

  /// Adds this node's member id and the current term, with which a run marks the lineages that it begins.
  session::StepContext with_cluster_identity(session::StepContext context) const;

  /// Sends a transaction to the committer, through the signal store if need be. The transactions of one sender keep
  /// their order as long as it always passes the same `uses_signals`.
  void submit(transactions::Transaction transaction, bool uses_signals = false) const;
};

/// What a producer still has outstanding after this credit. The result stops at zero, because credit also comes for
/// flowfiles that the producer was never charged for, such as those from another node.
inline Load subtract_credit(const Load& load, const Load& credit) {
  if (credit.count >= load.count) return {};
  return {load.count - credit.count, load.bytes - std::min(load.bytes, credit.bytes)};
}

}  // namespace sluice::runtime
