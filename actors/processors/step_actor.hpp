#pragma once

// The actor of a processor that takes input. It asks its queues for leases, and runs them on its tasks while its
// outgoing queues and the disk have room. What depends on the processor's form is left to a Driver.

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include <sluice/actors/host/wakeup_timer.hpp>
#include <sluice/actors/host/worker.hpp>
#include <sluice/actors/processors/lease.hpp>
#include <sluice/actors/processors/processor_actor.hpp>
#include <sluice/actors/processors/sharing_planner.hpp>
#include <sluice/actors/processors/write_throttle.hpp>

namespace sluice::processors {

class StepActor final : public ProcessorActor {
 public:
  /// A queue's answer to a demand.
  struct Leased {
    std::size_t input;
    std::deque<store::QueueEntry> entries;
  };

  /// A task's run is over.
  struct Finished {
    std::size_t task;
    const host::Worker* worker;  ///< tells a task from the one that it has replaced
    std::size_t input;
    Lease lease;
    RunResult result;
  };

  /// The time is up for the tasks that were running when Terminate came, at `terminated`.
  struct TerminateTimeout {
    TimePoint terminated;
  };

  /// The transaction of a task's run that ended with RunResult::awaits_sync is synced.
  struct Synced {
    std::size_t task;
  };

  /// The actions of a sink that follow a commit have been carried out, and it needs tending.
  struct AfterCommitDone {};

  StepActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor);

  const host::Address<StepActor>& step_address() const { return self_; }
  bool may_block() const { return profile_.outside_access != OutsideAccess::none; }
  bool writes_outside() const { return profile_.outside_access == OutsideAccess::writes; }
  StepActor* as_step_actor() override { return this; }

  /// Call it for each input queue before each start, with the inbox first. Returns the input's number, which stays the
  /// same.
  std::size_t add_input(transactions::QueueState& queue, bool in_cycle);

  /// Call it for each outgoing connection before each start, with the number of the consumer's input.
  void add_consumer(std::size_t connection, StepActor& consumer, std::size_t input);

  void describe(ProcessorStatistics& statistics) override;
  void rebind(std::size_t node) override;
  bool has_abandoned_tasks() const override { return !abandoned_.empty(); }
  bool wants_stalls() const override {
    return driver_->withholds_credit() || disk_.is_waiting() || sharing_.has_writers() || is_lingering_;
  }
  void note_freed() const override { disk_.note_freed(); }

  using ProcessorActor::on;
  void on(host::Stalled) override;
  void on(Blocked) override;
  void on(host::Stop) override;
  void on(Terminate) override;
  void on(TerminateTimeout overdue);
  void on(AfterCommitDone);
  void on(Leased leased);
  void on(Finished finished);
  void on(Synced synced);
  void on(host::WakeupTimer::Fired fired);

 private:
  struct Input {
    transactions::QueueState* queue;
    bool in_cycle;
    /// The queue has prioritizers or an expiration, so flowfiles must wait there and not in a lease. From other queues,
    /// the actor takes leases ahead of time.
    bool forbids_prefetch;
    std::deque<Lease> leases;
    std::size_t claimed = 0;   ///< leases that are asked for, waiting here or running
    bool has_waiting = false;  ///< a lease was given back

    /// Until when a lease that is short of its LeaseTarget waits for more. It is zero once that time has passed.
    std::optional<TimePoint> lingers_until;
    bool is_out_of_order = false;  ///< leases have been joined, although the queue has prioritizers

    // For LeaseTarget::outgrows_queues.
    Load leased;    ///< what is left in all its leases
    Load credited;  ///< how much of that the producer has had its credit for
  };

  struct Task {
    std::unique_ptr<store::ContentAppender> content;
    std::unique_ptr<host::Worker> worker;  ///< none if the actor runs it itself
    std::unique_ptr<Driver::Task> state;   ///< may be null
    std::optional<TimePoint> busy_since;
    std::optional<std::pair<std::size_t, Lease>> backup;  ///< a copy of a blocking run's lease, with its input
    std::uint64_t reserved = 0;                           ///< room that its run may fill
    /// An interrupted job may have a piece of content open in the task's writer, so the task stays with it.
    std::optional<std::pair<std::size_t, Lease>> interrupted;  ///< with its input
    /// The lease of a run that ended with RunResult::awaits_sync, with its input. The task is still busy.
    std::optional<std::pair<std::size_t, Lease>> prepared;

    bool is_busy() const { return busy_since.has_value(); }
  };

  /// The processor at the end of an outgoing connection, which may run in this actor's turn.
  struct Consumer {
    std::size_t connection;
    transactions::QueueState* queue;
    StepActor* actor;
    std::size_t input;
  };

  // Choosing the next run, in step_actor.cpp.
  void work() override;
  void read_routes();
  Load room_in_outputs(bool in_cycle) const;
  Load room_for(const Input& input);
  bool has_schedule() const { return node_.every > Duration::zero() || follows_cron(); }
  bool is_delayed() const { return is_in_outage() || is_paused_; }
  /// Whether the flow counts as busy while input waits for the schedule or for the end of a pause.
  bool awaits_turn() const { return !follows_cron() && !driver_->has_given_up(); }
  std::size_t flowfile_limit(const Input& input);
  bool may_begin(const Input& input);
  void claim(Input& input);
  bool start_next(std::size_t task);
  void set_aside_what_does_not_fit(std::size_t input);
  void report_lack_of_room(const std::string& reason);
  void store_checkpoint();

  // Forming the batches of a BatchSink, in step_actor_batches.cpp.
  bool is_full(const Input& input, const Lease& lease) const;
  void join_leases(Input& input);
  bool may_outgrow(const Input& input) const;
  void advance_credit(Input& input);
  void settle_credit(Input& input, RunResult& result);
  bool lingers(const Input& input) const;
  void end_overdue_lingering();
  void await_lingering();
  void forget_input_if_gone();

  // For a Triggered processor, in step_actor_triggers.cpp.
  void release_held();
  void stop_idle_tasks();
  bool may_trigger_without_input();
  void widen_offer(Input& input);

  // Starting and ending a run, in step_actor_tasks.cpp.
  Task new_task(std::size_t number);
  void drop_jobs();
  void note_busy_tasks();
  Lease::RunOptions options_for(const Task& task, const Input& input, const Lease& lease, const Load& room);
  void start(std::size_t task, std::size_t input, Lease lease, const Load& room, bool follows_sync = false);
  void finish(Finished finished);
  void end_run(Finished& finished);
  void note_result(const Finished& finished);

  // Running the next processors in the same turn, in step_actor_chain.cpp.
  void submit_with_followers(transactions::Transaction transaction);
  const Consumer* sole_consumer_of(const transactions::Transaction& transaction) const;
  /// Adds its transaction to `followers`. Returns false if it cannot run now, or has taken nothing.
  bool run_directly(std::size_t input, const store::QueueEntry& entry,
                    std::vector<transactions::Transaction>& followers);

  host::Address<StepActor> self_;
  const std::unique_ptr<Driver> driver_;
  std::shared_ptr<const std::vector<bool>> dead_ends_;  ///< see StepContext
  bool routes_failure_ = false;                         ///< the flow connects or terminates `failure`
  std::atomic<bool>* permit_;                           ///< see GroupConcurrencyGate
  bool takes_one_flowfile_;
  bool is_paused_ = false;      ///< by Step::pause_until()
  bool is_terminated_ = false;  ///< and not started since
  const std::optional<LeaseTarget> lease_target_ = driver_->lease_target();
  bool is_delivering_ = false;  ///< it has finished flowfiles, and had no outage since
  std::atomic<bool> is_lingering_ = false;
  host::ActivityCounter::Token lingering_;
  std::vector<char> retried_;  ///< by relationship; empty if none is
  std::deque<Input> inputs_;
  std::mutex inputs_mutex_;  ///< guards `inputs_` against describe() while an input is added
  std::size_t next_input_ = 0;
  std::optional<bool> announced_running_ = false;  ///< whether it runs, as the queues were last told
  std::vector<Consumer> consumers_;
  std::vector<Task> tasks_;
  std::vector<Task> abandoned_;  ///< their workers stay, since an earlier run may yet act after its commit

  host::WakeupTimer timer_;
  WriteThrottle disk_;
  SharingPlanner sharing_{runtime_, *processor_, tasks_.size()};
};

}  // namespace sluice::processors
