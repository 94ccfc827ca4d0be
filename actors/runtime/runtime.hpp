#pragma once

#include <atomic>
#include <mutex>
#include <semaphore>
#include <stop_token>

#include <sluice/actors/commit/group_concurrency_gate.hpp>
#include <sluice/actors/engine/engine.hpp>
#include <sluice/actors/host/actor_group.hpp>
#include <sluice/actors/host/pool_executor.hpp>
#include <sluice/actors/metrics/bulletin_log.hpp>
#include <sluice/actors/metrics/flow_metrics.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/session/step_context.hpp>
#include <sluice/flows/session/trouble_list.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::cluster {
class LoadBalancer;
class MessageSender;
class Membership;
class MessageReceiver;
}  // namespace sluice::cluster

namespace sluice::commit {
class Committer;
}

namespace sluice::engine {
class IdleDetector;
}

namespace sluice::signals {
class SignalStore;
}

namespace sluice::runtime {

/// How the memory budget is shared out.
struct MemoryBudget {
  explicit MemoryBudget(const Flow& flow);

  std::size_t queue_bytes;    ///< the head of each queue
  std::size_t batch_bytes;    ///< one run's output, and one lease
  std::size_t pending_bytes;  ///< what waits for a commit; as much again may be in the commit under way
};

/// What all of one engine's actors share. The references are to things that are thread-safe, or that change only while
/// the stage is held. Work on a thread of its own goes on meanwhile, so it must not read the flow or what follows from
/// it.
struct Runtime {
  const Flow& flow;
  const store::Topology& topology;
  const EngineOptions& options;
  Environment& environment;
  metrics::BulletinLog& bulletin_log;
  store::Store& store;
  transactions::QueueStates& queues;
  metrics::FlowMetrics& metrics;
  host::ActorGroup& actors;
  commit::GroupConcurrencyGate& concurrency_gate;
  cluster::Membership* membership;  ///< null outside a cluster
  spdlog::logger& logger = bulletin_log.logger();
  session::Reachability shape = topology.shape();
  MemoryBudget budget{flow};
  host::PoolExecutor executor{actors, actors.threads() - 1};

  /// What keeps work from moving, and is no processor's. `/health` shows it to anyone, so it must quote no flowfile.
  session::TroubleList troubles;

  std::stop_source stop;
  /// The flow is coming to rest for a change.
  std::atomic<bool> is_paused = false;
  /// Whether to begin nothing new, and wait for no timer.
  bool is_pausing_or_stopping() const { return is_paused || stop.stop_requested(); }

  std::counting_semaphore<> blocking_tasks{static_cast<std::ptrdiff_t>(flow.settings.blocking_tasks)};

  /// See Plain::shares_state(). The mutex is held from the start of a run until its transaction is on its way, so
  /// that the changes commit in the order in which they were made.
  store::StagedTable shared_state{store, store::shared_state_prefix};
  std::mutex shared_state_mutex;

  /// Every transaction up to this one is synced.
  std::atomic<std::uint64_t> committed_sequence = 0;

  host::Address<engine::IdleDetector> idle_detector;
  host::Address<commit::Committer> committer;
  host::Address<signals::SignalStore> signal_store;
  bool counts_descendants = false;
  std::vector<bool> follows_splits;  ///< by node

  // In a cluster.
  std::optional<store::MembershipRecord> membership_record;
  std::vector<bool> is_balanced;  ///< by connection
  host::Address<cluster::LoadBalancer> balancer;
  host::Address<cluster::MessageSender> dispatcher;
  host::Address<cluster::MessageReceiver> receiver;

  /// The queue that a connection's producer fills.
  transactions::QueueState& producer_queue_of(std::size_t connection) const;

  /// Tells a run which lineages and counts are this node's.
  session::StepContext with_cluster_identity(session::StepContext context) const;

  /// Sends a transaction to the committer, through the signal store if need be. Those of one sender keep their order
  /// if it is constant in `uses_signals`.
  void submit(transactions::Transaction transaction, bool uses_signals = false) const;
};

/// Credit may come for flowfiles that were never charged, such as those from another node.
inline Load subtract_credit(const Load& load, const Load& credit) {
  if (credit.count >= load.count) return {};
  return {load.count - credit.count, load.bytes - std::min(load.bytes, credit.bytes)};
}

/// The most that a batch holds, unless one flowfile is larger. More would only delay the next processor.
inline constexpr Load max_batch{5000, mebibytes(16).bytes};

}  // namespace sluice::runtime
