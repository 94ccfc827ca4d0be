#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/host/worker.hpp>
#include <sluice/actors/processors/output_router.hpp>
#include <sluice/flows/session/processor_profile.hpp>
#include <sluice/flows/session/step_context.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::processors {

class StepActor;

/// What the actors of all processors share: credit, the schedule, backing off, and the way to the committer. One
/// outlasts the changes of the flow that leave its own definition alone, and so does a task that is at work meanwhile.
class ProcessorActor {
 public:
  /// A queue has room again for this much.
  struct Credit {
    std::size_t connection;
    Load load;
  };
  struct SetRunning {
    bool running;
  };
  /// One that is stopped takes one turn.
  struct RunOnce {};
  /// It stops, and gives up on its tasks. Call interrupt() first.
  struct Terminate {};
  /// See OutputRouter::set_detours().
  struct OpenPaths {
    std::shared_ptr<const std::vector<bool>> has_open_path;
  };
  /// There may be more to do.
  struct Wake {};
  /// Nothing has moved since Stalled either, so what it waits for will not come from the flow.
  struct Blocked {};
  /// It is time to ask again whether this node is still the primary.
  struct RecheckPrimary {};

  ProcessorActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor);
  virtual ~ProcessorActor() = default;

  const host::Address<ProcessorActor>& address() const { return self_; }

  /// Null for a source, which takes no input.
  virtual StepActor* as_step_actor() { return nullptr; }

  // For any thread.

  const session::ProcessorProfile& profile() const { return profile_; }

  /// Whether it is a source that removes its input, and the store says that it has begun to.
  virtual bool has_stored_claims() const { return false; }

  /// Cuts short what it is doing. It begins nothing more until Terminate or Start.
  void interrupt();
  bool has_calls_under_way() const { return blocking_calls_ > 0; }
  virtual void describe(ProcessorStatistics& statistics);

  /// Whether it has a use for Stalled and Blocked just now.
  virtual bool wants_stalls() const = 0;

  /// Says that there may be more room on the disk.
  virtual void note_freed() const = 0;

  // For one who holds the stage.

  /// It is this node of the flow now.
  virtual void rebind(std::size_t node);

  /// Whether it has given up on a task, which may still be running. It must then be kept, but can be made deaf.
  virtual bool has_abandoned_tasks() const { return false; }
  void close_mailbox() { mailbox_.close(); }

  void on(host::Start);
  virtual void on(host::Stalled) {}
  virtual void on(Blocked) {}
  void on(host::Stop);
  void on(RunOnce);
  virtual void on(Terminate);
  void on(Credit credit);
  void on(SetRunning request);
  void on(const OpenPaths& detours);
  void on(host::Accepted);
  void on(host::Due);
  void on(Wake);
  void on(RecheckPrimary);

 protected:
  /// Starts whatever can start. Called after every message.
  virtual void work() = 0;

  /// Whether it works, but for a pause.
  bool is_switched_on() const { return is_started_ && (is_running_ || has_one_turn_) && !is_interrupted(); }
  bool is_on() const { return is_switched_on() && !runtime_.is_paused; }
  bool is_interrupted() const { return stop_.stop_requested(); }

  /// Whether the flow is pausing without waiting for its tasks. What they bring must then be put off.
  bool sits_out_pause() const { return runtime_.is_paused && !is_interrupted(); }
  void put_off(std::function<void()> call) { put_off_.push_back(std::move(call)); }

  /// How many tasks are at work, and since when. The flow is not idle while any is.
  void note_tasks(std::size_t count, std::optional<TimePoint> since);

  /// Whether it may take up new work: not on a node that drains, nor if it is for the primary and this is not.
  bool may_begin();
  bool is_leaving() const;

  bool has_one_turn() const { return has_one_turn_; }
  void end_turn() { has_one_turn_ = false; }

  bool is_all_accepted() const { return unaccepted_ == 0; }

  /// Whether it is on, and not too far ahead of the committer.
  bool may_run() const;

  /// Whether the schedule and the back-off allow a run now. If not, work() is called again when they do, and with
  /// `is_awaited` the flow does not count as idle until then.
  bool is_time(bool is_awaited);
  void rest(Duration duration);

  /// The time from now to the schedule's next turn.
  Duration until_next_turn() const;

  /// Records in the transaction that a turn is taken now, so that `every` outlasts a restart. Of frequent turns only
  /// those that did something are recorded, so that an idle flow does not write.
  void record_turn(transactions::Transaction& transaction, bool has_worked) const;

  bool follows_cron() const { return node_.next_turn && runtime_.sources == Sources::run; }

  void back_off(const std::string& outage);
  void recover();

  /// Says whether its last run only put flowfiles off. Its branch then holds up no other, as in a long outage.
  void set_stuck(bool is_stuck);

  bool is_in_outage() const { return outages_ > 0; }

  /// Whether an outage has lasted so long that a single pass should not wait for its end.
  bool has_given_up() const;

  const Table& own_state() const { return own_state_; }
  session::StepContext context(ContentWriter& content, const Load& room);

  /// Calls `call` with one of the places for blocking tasks.
  void while_blocking(const std::function<void()>& call);

  /// Sends the outcome on its way, with the changes to the state. `worker` is for Step::after_commit().
  void publish(transactions::Transaction transaction, const host::Worker* worker);
  void submit(transactions::Transaction transaction);

  runtime::Runtime& runtime_;
  std::size_t index_;
  const Node node_;  ///< a copy for its tasks, whose routes may be out of date
  const std::shared_ptr<spdlog::logger> logger_;
  std::unique_ptr<Processor> processor_;
  const session::ProcessorProfile profile_;
  session::TroubleList troubles_;  ///< that the processor has reported
  RetryLoopDetector loops_;
  host::Mailbox mailbox_;
  std::optional<OutputRouter> outputs_;

 private:
  void withhold(transactions::Transaction& transaction) const;
  void set_outage(std::string reason);
  Duration until_first_turn() const;
  /// The time of day for a cron schedule, and otherwise the clock that does not go back.
  TimePoint schedule_time() const;
  void report_health();
  void renew_stop();
  void mind_tasks();
  void catch_up();

  host::Address<ProcessorActor> self_;
  store::StagedTable own_state_;
  store::StagedTable& state_;
  const Term led_term_;  ///< in which it was made, if the cluster has its state
  bool is_in_doubt_ = false;

  bool is_started_ = false;
  bool is_running_;
  bool has_one_turn_ = false;
  std::size_t unaccepted_ = 0;

  TimePoint not_before_;  ///< by schedule_time()
  Duration last_rest_{};
  bool has_timer_ = false;
  bool is_last_timer_ = false;  ///< it runs until `not_before_`
  host::ActivityCounter::Token awaited_;
  std::size_t outages_ = 0;
  std::string outage_;
  bool is_stuck_ = false;
  bool is_reported_down_ = false;
  std::atomic<bool> is_down_ = false;

  std::atomic<std::size_t> tasks_at_work_ = 0;
  std::atomic<TimePoint> at_work_since_;
  std::atomic<std::size_t> blocking_calls_ = 0;  ///< those of tasks that it has given up on too
  host::ActivityCounter::Token at_work_;
  std::vector<std::function<void()>> put_off_;

  std::mutex stop_mutex_;  ///< against interrupt(), while `stop_` is replaced
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_engine_stop_;
};

}  // namespace sluice::processors
