#pragma once

// One call of Lease::run(). lease_run.cpp feeds the processor, and lease_run_result.cpp turns what it did into a
// transaction.

#include <cstddef>
#include <exception>
#include <limits>
#include <optional>
#include <vector>

#include <sluice/actors/processors/lease.hpp>
#include <sluice/actors/processors/retry_rules.hpp>
#include <sluice/actors/processors/run_clock.hpp>
#include <sluice/flows/base/ordered_effects.hpp>

namespace sluice::processors {

/// It works on copies of the cursors, so that a run that cannot be committed leaves the lease as it was.
class Lease::Run {
 public:
  Run(Lease& lease, const RunOptions& options);

  RunResult finish();

 private:
  /// What the run has done with one queue entry.
  struct EntryProgress {
    store::Cursor cursor;
    Load put_back;
  };

  void offer_to_idle_threads();
  void work();
  void advance();
  bool may_go_on(std::size_t taken);
  bool is_overdue(std::size_t taken);
  void update_retry_trouble(bool have_some_left);
  void process(Siblings input);
  void defer(const Siblings& flowfile, Duration pause);
  void wait(const Siblings& flowfile, const session::ProcessSession::Delay& delay);
  void handle_fault(const Siblings& flowfile, const std::exception_ptr& thrown);
  void put_back(const Batch& batch, const store::QueueEntry& pattern, Duration pause);

  RunResult abandon(std::string outage);
  void collect_outcome();
  void hold_content();
  void record();

  Lease& lease_;
  const RunOptions& options_;
  RunResult result_;
  session::ProcessSession session_;
  PutBackList put_back_;
  RetryRules retries_{options_.retry, options_.retried, session_, put_back_};
  DriverRun driver_run_;
  const TimePoint start_;
  std::optional<TimePoint> expired_until_;  ///< see UpcomingInput
  std::size_t left_;
  std::size_t prepared_ = 0;  ///< the run does not end for lack of time while the processor has prepared more flowfiles

  RunClock clock_{options_.context.environment, start_, options_.may_block};

  OrderedEffectScope effects_{false};
  std::optional<SharedRun> shared_;
  std::size_t claimed_ = std::numeric_limits<std::size_t>::max();  ///< flowfiles that no other thread may take

  std::vector<EntryProgress> progress_;
  const store::QueueEntry* entry_ = nullptr;
  std::span<const Siblings> following_;  ///< the groups of `entry_` after the current one
  EntryProgress* current_ = nullptr;
  Batch expired_;
  /// Set if the last call sent flowfiles to a relationship that is retried.
  std::optional<session::TroubleCause> retry_reason_;
};

}  // namespace sluice::processors
