#pragma once

// Spreads one run of a stateless Plain processor over the idle threads, with the results of one thread, in its order.
//
// The run's own thread works from the front, as in any run, and claims a chunk of flowfiles at a time. A thread that
// has nothing to do takes over the second half of the longest stretch that is unclaimed, with a session and a content
// writer of its own. If none does, the run stays in one piece. At the end the parts are appended in order, up to the
// first gap. A part ends at a flowfile that throws or is put off, and the parts behind a gap are dropped: their
// flowfiles are still in the lease, for the next run.

#include <cstddef>
#include <deque>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include <sluice/actors/processors/drivers/driver.hpp>
#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/session/step_context.hpp>

namespace sluice::processors {

/// How to share one run. See SharingPlanner.
struct SharingPlan {
  std::size_t flowfiles = 0;  ///< how many of the lease's first flowfiles are on offer; none if the run is not shared
  std::size_t chunk = 1;
  /// A thread goes on for this long to close the gap before the next part, even if its time slice is over.
  Duration time_limit{};
  std::vector<session::StepContext> helpers;  ///< one for each thread that may help
  bool is_simulated = false;                  ///< there are no threads, so a helper works before the run begins
};

/// Its methods are for the run's own thread. What the constructor is given must outlive it.
class SharedRun {
 public:
  /// `input` is what is on offer, and `retried` is as for ProcessSession::retry().
  SharedRun(const SharingPlan& plan, const Driver& driver, const session::StepContext& context,
            std::span<const char> retried, Batch input);
  SharedRun(const SharedRun&) = delete;
  SharedRun& operator=(const SharedRun&) = delete;
  ~SharedRun() { close(); }

  /// How many more flowfiles the run's own thread may take. It is zero once another thread has the next one, and
  /// unlimited once the offer has ended with no help.
  std::size_t claim();

  /// Whether results of other threads would be lost if the run's own thread stopped now.
  bool is_helped();

  /// Call it when the run's own thread has ended and flushed its content, with what it did in `cost`. Helps with the
  /// other parts, and then adds those that follow without a gap to `outcome` and `cost`.
  void finish(session::Outcome& outcome, RunCost& cost);

 private:
  /// A stretch of the input, by position.
  struct Part {
    std::size_t first;
    std::size_t unclaimed;
    std::size_t end;
    session::Outcome outcome;
    RunCost cost;
  };

  std::size_t claim_chunk(Part& part);
  Part* take_over();
  void help(session::StepContext context) noexcept;
  void process(Part& part, const session::StepContext& context);
  Siblings siblings_at(std::size_t position, std::size_t most) const;
  void close();

  const SharingPlan& plan_;
  const Driver& driver_;
  const session::StepContext& context_;
  const std::span<const char> retried_;
  const Batch input_;
  std::vector<std::size_t> group_starts_;
  std::size_t first_claim_ = 0;

  std::mutex mutex_;       ///< guards the next three, except for each part's results
  std::list<Part> parts_;  ///< in order; the first is the run's own
  std::size_t gap_;        ///< the first position known to stay undone, so that no work behind it is of use
  std::size_t memory_bytes_ = 0;

  std::deque<Task> helpers_;
};

}  // namespace sluice::processors
