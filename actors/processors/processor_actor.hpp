#pragma once

// The base of the actor that runs one processor. StepActor derives from it for processors that take input, and
// SourceActor for sources. Its methods are for the actor's own thread, unless a section says otherwise.

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/host/worker.hpp>
#include <sluice/actors/processors/output_router.hpp>
#include <sluice/flows/sdk/input_metrics.hpp>
#include <sluice/flows/session/processor_profile.hpp>
#include <sluice/flows/session/step_context.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::processors {

class StepActor;

/// Owns the processor, and has what all forms share: credit for the outgoing queues, the schedule, backing off after an
/// outage, and submitting transactions. A reload that does not change the processor's definition keeps its actor, and
/// any task that is running.
class ProcessorActor {
 public:
  /// An outgoing queue has room for this much more.
  struct Credit {
    std::size_t connection;
    Load load;
  };
  struct SetRunning {
    bool running;
  };
  /// Makes a stopped processor do one scheduled run.
  struct RunOnce {};
  /// Stops the processor, and abandons the tasks that do not end. Call interrupt() first.
  struct Terminate {};
  /// See OutputRouter::set_open_paths().
  struct OpenPaths {
    std::shared_ptr<const std::vector<bool>> has_open_path;
  };
  /// There may be more to do.
  struct Wake {};
  /// Nothing has moved since Stalled was sent, so the flow will not free what the processor waits for.
  struct Blocked {};
  /// It is time to ask again whether this node is still the primary.
  struct RecheckPrimary {};
  /// The timer of one schedule has expired.
  struct ScheduleDue {
    std::size_t task;
  };

  ProcessorActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor);
  virtual ~ProcessorActor() = default;

  const host::Address<ProcessorActor>& address() const { return self_; }

  /// Null for a source, which takes no input.
  virtual StepActor* as_step_actor() { return nullptr; }

  // For any thread.

  const session::ProcessorProfile& profile() const { return profile_; }
  const std::string& definition() const { return node_.definition; }

  /// Whether it is a source that removes its input, and the store says that it has begun to.
  virtual bool has_stored_claims() const { return false; }

  /// Interrupts the processor's current work. The actor begins nothing more until Terminate or Start.
  void interrupt();
  bool has_calls_under_way() const { return blocking_calls_ > 0; }
  virtual void describe(ProcessorStatistics& statistics);

  /// Whether it needs the messages Stalled and Blocked at the moment.
  virtual bool wants_stalls() const = 0;

  /// Says that there may be more room on the disk.
  virtual void note_freed() const = 0;

  // Only while all actors are suspended: see ActorGroup::suspend_all().

  /// After a change of the flow: `node` is the processor's new index in Flow::nodes.
  virtual void rebind(std::size_t node);

  /// Whether it has abandoned a task, which may still be running. The actor must then be kept alive, but its mailbox
  /// can be closed.
  virtual bool has_abandoned_tasks() const { return false; }
  void close_mailbox() { mailbox_.close(); }

  void on(host::Start);
  virtual void on(host::Stalled) {}
  virtual void on(Blocked) {}
  virtual void on(host::Stop);
  void on(RunOnce);
  virtual void on(Terminate);
  void on(Credit credit);
  void on(SetRunning request);
  void on(const OpenPaths& paths);
  void on(host::Accepted);
  void on(ScheduleDue due);
  void on(Wake);
  void on(RecheckPrimary);

 protected:
  /// Starts whatever can start. Called after every message.
  virtual void work() = 0;

  /// Whether the processor is to run, leaving aside a pause of the whole flow.
  bool is_enabled() const { return is_started_ && (is_running_ || is_running_once_) && !is_interrupted(); }
  bool is_active() const { return is_enabled() && !runtime_.is_paused; }
  bool is_interrupted() const { return stop_.stop_requested(); }

  /// Whether the flow is pausing without waiting for this actor's tasks. Their results must then be deferred.
  bool must_defer_results() const { return runtime_.is_paused && !is_interrupted(); }
  void defer_result(std::function<void()> call) { deferred_.push_back(std::move(call)); }

  /// How many tasks are running, and since when. The flow is not idle while any is, except for the `awaiting_input` of
  /// them that only wait for the outside world, as long as the processor is enabled.
  void note_tasks(std::size_t count, std::optional<TimePoint> since, std::size_t awaiting_input = 0);

  /// Whether it may begin new work: not on a node that is being drained, nor if it is `primary_only` on another node
  /// than the primary.
  bool may_begin();
  bool is_draining() const;

  bool is_running_once() const { return is_running_once_; }
  void end_run_once() { is_running_once_ = false; }

  bool is_all_accepted() const { return unaccepted_ == 0; }

  /// Whether it is active, and not too far ahead of the committer.
  bool may_run() const;

  // Each task of a source has a schedule and a back-off of its own. The tasks of other processors share those of task
  // 0.

  /// Whether the schedule and the back-off allow a run now. If not, work() is called again when they do, and with
  /// `is_awaited` the flow does not count as idle until then.
  bool is_due(bool is_awaited, std::size_t task = 0);
  void delay_next_run(Duration duration, std::size_t task = 0);

  /// The time from now to the next scheduled run.
  Duration until_next_scheduled_run() const;

  /// Records in the transaction that a scheduled run happens now, so that `every` holds across a restart. Frequent runs
  /// are recorded only if they did something, so that an idle flow does not write.
  void record_scheduled_run(transactions::Transaction& transaction, bool has_worked) const;

  bool follows_cron() const { return node_.next_turn && runtime_.sources == Sources::run; }

  void back_off(const std::string& outage, std::size_t task = 0);
  void recover(std::size_t task = 0);

  /// Says whether its last run only retried or penalized its flowfiles. Its queue then grows on the disk, as in a long
  /// outage, and does not hold up other branches.
  void set_stuck(bool is_stuck);

  bool is_in_outage(std::size_t task = 0) const { return schedules_[task].outages > 0; }

  /// Why it cannot work, or the empty text.
  const std::string& outage() const { return outage_; }

  session::StepContext context(ContentWriter& content, const Load& room);

  /// Calls `call` while holding one of the permits that Settings::blocking_tasks limits, if it needs one.
  void while_blocking(const std::function<void()>& call, bool needs_permit = true);

  /// Routes a run's outcome, adds the changes to the state, and submits the transaction. `worker` is for
  /// Step::after_commit().
  void publish(transactions::Transaction transaction, const host::Worker* worker);
  /// The same without submitting. Returns false if the run did nothing that needs a transaction.
  bool complete(transactions::Transaction& transaction, const host::Worker* worker,
                std::span<const PartlyPenalized> partly_penalized = {});
  /// For changes to the processor's state that were made through a table other than that of context().
  void add_state_changes(transactions::Transaction& transaction, store::StagedChanges staged) const;
  void submit(transactions::Transaction transaction);

  runtime::Runtime& runtime_;
  std::size_t index_;
  const Node node_;  ///< a copy for its tasks, whose routes may be out of date
  const std::shared_ptr<spdlog::logger> logger_;
  std::unique_ptr<Processor> processor_;
  const session::ProcessorProfile profile_;
  session::TroubleList troubles_;  ///< that the processor has reported
  const std::shared_ptr<InputMetrics> input_metrics_ = std::make_shared<InputMetrics>();
  RetryLoopDetector loops_;
  host::Mailbox mailbox_;
  std::optional<OutputRouter> outputs_;

 private:
  /// When a task may run next.
  struct Schedule {
    TimePoint not_before;  ///< by schedule_time()
    Duration last_delay{};
    bool has_timer = false;
    bool is_last_timer = false;  ///< it runs until `not_before`
    host::ActivityCounter::Token awaited;
    std::size_t outages = 0;  ///< in a row
    std::string outage;       ///< the last of them
    TimePoint first_outage;
    bool is_outage_long = false;

    /// Whether an outage has lasted so long that a single pass should not wait for its end.
    bool has_given_up() const;
  };

  void await_no_timer();
  void withhold(transactions::Transaction& transaction) const;
  void set_outage(std::string reason);
  Duration until_first_scheduled_run() const;
  /// The time of day for a cron schedule, and otherwise the clock that does not go back.
  TimePoint schedule_time() const;
  void report_health();
  void renew_stop();
  void update_activity();
  void run_deferred();

  host::Address<ProcessorActor> self_;
  store::StagedTable own_state_;
  Table& state_;
  const Term led_term_;  ///< the primary's term when it was made, if the cluster stores its state
  bool has_primary_recheck_ = false;

  bool is_started_ = false;
  bool is_running_;
  bool is_running_once_ = false;
  std::size_t unaccepted_ = 0;

  std::vector<Schedule> schedules_ = std::vector<Schedule>(profile_.is_source ? node_.tasks : 1);
  std::string outage_;  ///< as shown
  bool is_stuck_ = false;
  bool is_reported_down_ = false;
  std::atomic<bool> is_down_ = false;

  std::atomic<std::size_t> tasks_at_work_ = 0;
  std::size_t tasks_awaiting_input_ = 0;
  std::atomic<TimePoint> at_work_since_;
  std::atomic<std::size_t> blocking_calls_ = 0;  ///< including those of abandoned tasks
  host::ActivityCounter::Token at_work_;
  std::vector<std::function<void()>> deferred_;

  std::mutex stop_mutex_;  ///< guards `stop_` against interrupt() while it is replaced
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_engine_stop_;
};

}  // namespace sluice::processors
