#pragma once

// The driver of a Triggered processor. Each TriggeredTask does its own runs. This keeps what the tasks share: the
// stored flowfiles that are held, the pauses, and the time of the next run without input.

#include <optional>

#include <sluice/actors/processors/drivers/held_input_store.hpp>
#include <sluice/actors/processors/drivers/triggered_task.hpp>

namespace sluice::processors {

class TriggeredDriver final : public Driver {
 public:
  explicit TriggeredDriver(const Triggered& processor);

  /// Never called: see Lease::run().
  void process(DriverRun& run, const Siblings& input, std::string& position, std::size_t& done) const override;

  void load(const store::Store& store, const std::string& processor, const std::string& type) override;
  void add_input(transactions::QueueState& queue) override;
  std::unique_ptr<Task> make_task(std::size_t number, Environment& environment) override;
  void begin_run(Task& task) override;
  void end_run(Task& task, RunResult& result) override;
  std::optional<transactions::Transaction> release_held(transactions::QueueState& parking) override;
  std::function<void()> stop_task(Task& task) override;

  std::uint64_t most_sent(std::uint64_t room, std::uint64_t flowfiles) const override;
  bool has_given_up() const override { return has_given_up_; }
  std::optional<TimePoint> tend_at() const override { return tend_at_; }
  void begin_tending() override { tend_at_.reset(); }

 private:
  void plan_run_without_input(const TriggeredTask& task, const TriggeredTask::Report& report, TimePoint now);

  const Triggered& processor_;
  const bool triggers_when_empty_;
  const Environment* environment_ = nullptr;
  transactions::QueueState* inbox_ = nullptr;

  std::optional<store::StagedTable> counters_;  ///< the processor's state, of which it uses only their keys
  std::optional<HeldInputStore> held_;
  bool must_release_ = true;  ///< no task knows of what `held_` has

  TriggeredTask::Stall stall_;
  bool has_given_up_ = false;
  TimePoint paused_until_;
  std::uint64_t idle_runs_ = 0;  ///< in a row
  std::optional<TimePoint> tend_at_;
};

}  // namespace sluice::processors
