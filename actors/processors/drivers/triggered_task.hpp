#pragma once

// One task of a Triggered processor. Its runs take the place of those in lease_run.hpp, which feed a processor one
// flowfile after another.

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/actors/processors/lease.hpp>
#include <sluice/flows/sdk/counters.hpp>
#include <sluice/flows/session/trigger_inputs.hpp>

namespace sluice::processors {

/// The processor and its inbox must outlive it.
class TriggeredTask final : public Driver::Task {
 public:
  /// The runs in a row, of any task, that were offered input and made no progress with it.
  struct Stall {
    std::uint64_t runs = 0;
    TimePoint since;
    Duration paused{};              ///< by the engine because of them, and not by back pressure
    bool ignores_isolated = false;  ///< the last of them took nothing of an offer that was cut short after a fault

    /// Whether it has gone on for so long that it is a trouble.
    bool is_long(TimePoint now) const;
  };

  /// What the driver learns of a run.
  struct Report {
    std::optional<Stall> stall;  ///< if the run has changed it
    bool was_busy = false;       ///< it has done something that may lead to more work without input
    bool was_paced = false;
    bool has_lost_held = false;  ///< the run was abandoned
    session::TriggerInputs::HeldChanges held;
    CounterSums counters;
  };

  TriggeredTask(const Triggered& processor, std::size_t number)
      : processor_(processor), number_(number), task_(processor.make_task(number)) {}

  // For the actor, between runs.

  void prepare(const Stall& stall, transactions::QueueState& inbox);
  Report take_report() { return std::exchange(report_, {}); }
  bool holds_anything() const { return !held_.empty() || content_hold_ != nullptr; }

  /// Replaces the processor's task by a new one that holds nothing. Returns a function that destroys the old one, or
  /// nothing if that has never run. Call it on the task's thread, before the next run.
  std::function<void()> stop();

  /// One run on the entries of a lease, from which it removes what it has dealt with.
  RunResult run(transactions::QueueState& queue, std::vector<store::QueueEntry>& entries,
                const Lease::RunOptions& options);

 private:
  class Run;

  const Triggered& processor_;
  const std::size_t number_;
  std::unique_ptr<Triggered::Task> task_;
  std::unique_ptr<Triggered::Task> stopped_;
  bool has_run_ = false;
  InputId next_id_ = 0;
  session::HeldInputs held_;
  std::shared_ptr<const void> content_hold_;  ///< see ContentWriter::hold()

  transactions::QueueState* inbox_ = nullptr;
  Stall stall_;
  Report report_;
};

/// The pause after this many runs in a row that have achieved nothing.
Duration pause_after_idle_runs(std::uint64_t runs);

}  // namespace sluice::processors
