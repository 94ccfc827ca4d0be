#pragma once

// One run of a flow: the open store and all its actors, from a start until the next failure or the stop.
//
// The flow or the store can be changed in between. After pause(), all work is committed and the actors fall idle,
// except for the blocking tasks of processors that stay. Then, with the actors suspended, stop_processors() and
// respawn() replace the processors that change, and every actor whose state is read from the store. The other
// processors keep their objects, threads, leases and schedules.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include <sluice/actors/cluster/transfer/transfer_actors.hpp>
#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/engine/content_sweeper.hpp>
#include <sluice/actors/engine/engine_context.hpp>
#include <sluice/actors/engine/idle_detector.hpp>
#include <sluice/actors/queues/queue_actor.hpp>
#include <sluice/actors/signals/signal_store.hpp>

namespace sluice::engine {

/// The engine calls it under the locks of EngineState, unless a method is marked as thread-safe.
class FlowInstance {
 public:
  /// Recovers what the store holds and starts the actors.
  FlowInstance(const EngineContext& context, Processors processors, const ProcessorNames& stopped);
  FlowInstance(const FlowInstance&) = delete;
  FlowInstance& operator=(const FlowInstance&) = delete;
  ~FlowInstance();

  runtime::Runtime& runtime() { return runtime_; }
  const host::Address<IdleDetector>& idle_detector() const { return idle_detector_->address(); }
  ContentWriter& input_content() { return *input_content_; }
  processors::ProcessorActor& processor(std::size_t node) const { return *by_node_[node]; }

  /// Adds what only the processor's actor knows. Thread-safe.
  void describe(ProcessorStatistics& processor);

  /// Whether the store's description of the flow, which its readers go by, is that of the running flow. Thread-safe.
  bool is_topology_stored() const { return is_topology_stored_; }

  /// See cluster::EngineControl::wake_claiming_sources(). Thread-safe.
  std::optional<std::string> wake_claiming_sources();

  /// Interrupts the processors in `to_stop`, and lets the others finish their runs. EngineContext::on_paused follows.
  void pause(const ProcessorNames& to_stop);
  void resume();

  /// Starts no new work and cuts long work short. What is under way can still commit.
  void request_stop();

  /// Whether a processor that has been replaced still has a task at work, and uses the service.
  bool has_task_left_behind_on(const Service& service) const;

  // Call these four while the actors are suspended.

  bool is_quiescent() const;
  bool has_tasks_left_behind() const;

  /// Ends these processors' actors and queues, the committer and the signal store. Afterwards the store has no writer.
  void stop_processors(const ProcessorNames& to_stop);

  /// Adapts the store and the actors to the context's flow, and resumes. Of `processors` it uses those that have no
  /// actor.
  void respawn(Processors processors, const ProcessorNames& stopped);

  /// Drops all messages and cuts long work short. Calls `on_closed`, from any thread, when no actor runs any more.
  void begin_closing(std::function<void()> on_closed = {});

  /// Like begin_closing(), but waits until no actor runs.
  void close();

 private:
  void adapt_store();
  void spawn(Processors processors, const ProcessorNames& stopped);
  void add_processor(std::size_t node, std::unique_ptr<Processor> processor, bool is_stopped);
  void spawn_committer_and_signal_store();
  void add_queues();
  commit::GroupConcurrencyGate make_concurrency_gate();
  void announce_free_space();

  const EngineContext& context_;
  store::Topology topology_;
  std::atomic<bool> is_topology_stored_ = true;
  store::Store store_;
  transactions::QueueStates queue_states_{topology_, store_};
  host::ActorGroup actors_;
  commit::GroupConcurrencyGate concurrency_gate_ = make_concurrency_gate();
  runtime::Runtime runtime_;
  std::unique_ptr<ContentWriter> input_content_ = store_.content_writer();

  // `actors_` is closed before any of these is destroyed.
  std::unique_ptr<IdleDetector> idle_detector_;
  std::unique_ptr<commit::Committer> committer_;
  std::unique_ptr<signals::SignalStore> signal_store_;
  std::unique_ptr<cluster::TransferActors> transfer_;  ///< null outside a cluster
  std::mutex processors_mutex_;                        ///< for the thread-safe methods
  std::map<std::string, std::unique_ptr<processors::ProcessorActor>, std::less<>> processors_;
  std::vector<std::unique_ptr<processors::ProcessorActor>> abandoned_;  ///< stopped, but a task still runs
  std::vector<processors::ProcessorActor*> by_node_;
  std::map<const transactions::QueueState*, std::unique_ptr<queues::QueueActor>> queues_;
  std::unique_ptr<ContentSweeper> sweeper_;
};

}  // namespace sluice::engine
