#pragma once

// The actor of a source or a listener. It takes each of the source's tasks through its life cycle, and polls a task
// when that has asked for it and there is room in the queues and on the disk. source_actor.cpp decides which call a
// task gets next, and source_actor_results.cpp handles what the calls return.

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include <sluice/actors/processors/disk_gate.hpp>
#include <sluice/actors/processors/processor_actor.hpp>
#include <sluice/actors/processors/source_task.hpp>

namespace sluice::processors {

class SourceActor final : public ProcessorActor {
 public:
  /// A poll is synced, and its Step::after_commit() actions are with the task's worker.
  struct Synced {
    std::size_t task;
    bool polls_again;  ///< it returned When::committed
  };

  /// All that a failed task had done is committed.
  struct Recovered {
    std::size_t task;
  };

  /// The time has passed that a call of Source::pause() returned.
  struct PauseDue {
    std::size_t task;
    std::uint64_t pause;  ///< SourceTask::pauses after that call
  };

  /// A listener has input.
  struct Woken {};

  SourceActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor);
  ~SourceActor() override;

  bool has_stored_claims() const override;
  void rebind(std::size_t node) override;
  bool wants_stalls() const override { return gate_.is_closed(); }
  void note_freed() const override { gate_.note_freed(); }

  using ProcessorActor::on;
  void on(host::Stop) override;
  void on(host::Stalled) override { gate_.on(host::Stalled{}); }
  void on(Blocked) override { gate_.note_blocked(); }
  void on(SourceTask::Result result);
  void on(Synced synced);
  void on(Recovered recovered);
  void on(PauseDue due);
  void on(Woken);

 private:
  using Call = SourceTask::Call;
  using Phase = SourceTask::Phase;

  void work() override;
  std::unique_ptr<store::StagedTable> open_state() const;
  void update_is_open();
  std::optional<Call> next_call(SourceTask& task);
  bool is_switched_on(const SourceTask& task) const;
  bool must_finish_claims(const SourceTask& task);
  Load unreserved_room() const;
  Load room_for_poll(const SourceTask& task) const;
  session::StepContext prepare_step(SourceTask& task);
  void begin(SourceTask& task, Call call);
  void give_processor(SourceTask& task, std::unique_ptr<Processor> processor);
  void note_calls();

  void finish_poll(SourceTask& task, SourceTask::Result& result);
  void finish_stop(SourceTask& task, const SourceTask::Result& result);
  void warn_of_unclean_stop(const std::string& reason);
  void handle_failure(SourceTask& task, const SourceTask::Result& result);
  void publish_step(SourceTask& task, transactions::Transaction transaction);
  void report_shortage(const std::string& reason);

  host::Address<SourceActor> self_;
  std::deque<SourceTask> tasks_;
  std::size_t next_in_turn_ = 0;  ///< the task that is first to be offered room
  bool has_acknowledged_ = false;
  std::atomic<bool> is_open_ = false;

  DiskGate gate_;
  std::string shortage_;  ///< as last reported
  TimePoint quiet_until_;
  bool is_pause_logged_ = false;
};

}  // namespace sluice::processors
