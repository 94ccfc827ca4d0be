#pragma once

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

/// The open store and all the actors of a flow, from one start to the next failure or the end.
///
/// The flow or the store can be changed in between. After pause(), all but the blocking tasks of the processors that
/// stay comes to rest and is committed. Then, with the stage held, dismiss() and recast() replace the processors that
/// leave and all that is made from the store. The others keep their objects, threads, leases and schedules.
class FlowInstance {
 public:
  /// Recovers what the store holds and starts the actors.
  FlowInstance(const EngineContext& company, Processors processors, const ProcessorNames& stopped);
  FlowInstance(const FlowInstance&) = delete;
  FlowInstance& operator=(const FlowInstance&) = delete;
  ~FlowInstance();

  runtime::Runtime& runtime() { return runtime_; }
  const host::Address<IdleDetector>& idle_detector() const { return supervisor_->address(); }
  ContentWriter& input_content() { return *input_content_; }
  processors::ProcessorActor& processor(std::size_t node) const { return *by_node_[node]; }

  /// Adds what only the processor's actor knows. For any thread.
  void describe(ProcessorStatistics& processor);

  /// For a drain: wakes the sources that have begun to take input, and names one if there are any. For any thread.
  std::optional<std::string> wake_claiming_sources();

  /// Interrupts those that leave. EngineContext::on_rested follows.
  void pause(const ProcessorNames& leaving);
  void resume();

  /// Starts no new work and cuts long work short. What is under way can still commit.
  void request_stop();

  // With the stage held.

  bool is_quiescent() const;
  bool has_tasks_left_behind() const;

  /// Afterwards the store has no writer.
  void stop_processors(const ProcessorNames& leaving);

  /// Fits all to the company's flow, and resumes. It takes of `processors` those that it lacks.
  void respawn(Processors processors, const ProcessorNames& stopped);

  /// Drops all letters and cuts long work short. Calls `on_closed`, from any thread, when no actor runs any more.
  void begin_closing(std::function<void()> on_closed = {});

  /// The same, but waits.
  void close();

 private:
  void fit_store();
  void cast(Processors processors, const ProcessorNames& stopped);
  void add_processor(std::size_t node, std::unique_ptr<Processor> processor, bool is_stopped);
  void spawn_committer_and_signal_store();
  void add_queues();
  commit::GroupConcurrencyGate new_turnstiles();
  void note_freed();

  const EngineContext& company_;
  store::Topology topology_;
  store::Store store_;
  transactions::QueueStates places_{topology_, store_};
  host::ActorGroup stage_;
  commit::GroupConcurrencyGate turnstiles_ = new_turnstiles();
  runtime::Runtime runtime_;
  std::unique_ptr<ContentWriter> input_content_ = store_.content_writer();

  // The stage is closed before any of these goes.
  std::unique_ptr<IdleDetector> supervisor_;
  std::unique_ptr<commit::Committer> committer_;
  std::unique_ptr<signals::SignalStore> signal_store_;
  std::unique_ptr<cluster::TransferActors> transfer_;  ///< null outside a cluster
  std::mutex processors_mutex_;                        ///< for other threads than the one that changes it
  std::map<std::string, std::unique_ptr<processors::ProcessorActor>, std::less<>> processors_;
  std::vector<std::unique_ptr<processors::ProcessorActor>> lingering_;  ///< dismissed, with tasks that do not end
  std::vector<processors::ProcessorActor*> by_node_;
  std::map<const transactions::QueueState*, std::unique_ptr<queues::QueueActor>> queues_;
  std::unique_ptr<ContentSweeper> sweeper_;
};

}  // namespace sluice::engine
