#pragma once

// A driver holds all that is particular to one form of processor (see sdk/processor.hpp), so that Lease and StepActor
// can treat all forms alike. This is the interface for the forms that take input. source_driver.hpp has the other two.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/actors/processors/partly_penalized.hpp>
#include <sluice/actors/processors/upcoming_input.hpp>
#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/sdk/processor.hpp>

namespace sluice::session {
class ProcessSession;
}

namespace sluice::processors {

class RetryRules;
struct DriverRun;

/// What a run took, from which the next one is planned.
struct RunCost {
  std::size_t flowfiles = 0;
  Duration time{};  ///< on all threads together
  Load sent;        ///< to the relationship that got the most
  std::size_t memory_bytes = 0;
  bool needs_order = false;  ///< it had an ordered effect, or put flowfiles off, which only its own thread can do
};

/// What one run of a processor came to.
struct RunResult {
  transactions::Transaction transaction;
  std::string outage;                     ///< if the run ended in one; what it did before still counts
  std::optional<TimePoint> tend_at;       ///< when Gathering::tend() or Sink::tend() is to be called next
  std::optional<TimePoint> paused_until;  ///< see Step::pause_until()
  bool is_interrupted = false;            ///< a job ran out of time, and not of room
  RunCost cost;

  /// The run has prepared a batch, or called TriggerRun::await_sync(). Once its transaction is synced, the same task
  /// must run the same lease again.
  bool awaits_sync = false;
  /// The run ended before it could show that the outside world takes flowfiles, or did not trigger the processor.
  bool is_inconclusive = false;

  std::vector<PartlyPenalized> partly_penalized;
};

/// How large a lease should grow before it is run.
struct LeaseTarget {
  Load load;
  Duration linger{};             ///< how long to wait for that
  bool outgrows_queues = false;  ///< see BatchSink::Policy
};

/// It refers to its processor, which must outlive it.
class Driver {
 public:
  /// What a driver keeps for one task. The task's thread has it during a run, and the actor between runs.
  class Task {
   public:
    virtual ~Task() = default;
  };

  virtual ~Driver() = default;

  // The steps of a run, in their order. Several tasks may be in them at once, so they change nothing in the driver.

  virtual void begin(DriverRun& /*run*/, bool /*has_input*/) const {}

  /// If it looks ahead, prepare() sees the flowfiles that process() gets next. It returns how many it has dealt with,
  /// and is called again after those. It may end the run instead.
  virtual bool looks_ahead() const { return false; }
  virtual std::size_t prepare(DriverRun& /*run*/, const UpcomingInput& /*upcoming*/) const { return 0; }

  /// Gives the processor the first of the siblings or more, and counts in `done` those that it has finished. If this
  /// throws, the next one is at fault. `position` is how far a job has got with the first.
  virtual void process(DriverRun& run, const Siblings& input, std::string& position, std::size_t& done) const = 0;

  virtual void notice(DriverRun& /*run*/, const Gathering::Notice& /*notice*/) const {}

  /// Skipped after an outage. `is_drained` says that no more input is waiting.
  virtual void end_input(DriverRun& /*run*/, bool /*is_drained*/) const {}

  /// Called even after an outage. If it throws, nothing of the run is committed.
  virtual void finish(DriverRun& /*run*/) const {}

  /// Called if nothing of the run will be committed.
  virtual void abandon(DriverRun& /*run*/) const {}

  // The rest is for the processor's actor alone.

  /// Called first, to read what the driver has stored.
  virtual void load(const store::Store& /*store*/, const std::string& /*processor*/, const std::string& /*type*/) {}

  /// For the task with that number, at the start and in place of one that is abandoned. May return null.
  virtual std::unique_ptr<Task> make_task(std::size_t /*number*/, Environment& /*environment*/) { return nullptr; }

  /// Called before each run of a task that make_task() has made, and after it, unless the task has been abandoned. The
  /// second may add to the run's transaction.
  virtual void begin_run(Task& /*task*/) {}
  virtual void end_run(Task& /*task*/, RunResult& /*result*/) {}

  /// If it has one, the actor joins leases that are waiting.
  virtual std::optional<LeaseTarget> lease_target() const { return std::nullopt; }

  /// Whether it has stored anything about flowfiles of its input. The actor has it forget that once they are all gone.
  virtual bool remembers_input() const { return false; }
  virtual void forget_input(store::Changes& /*changes*/) {}

  /// Called for each input queue, at the start and after each change of the flow.
  virtual void add_input(transactions::QueueState& /*queue*/) {}

  /// How much of `room` to reserve for a run on that many flowfiles.
  virtual std::uint64_t most_sent(std::uint64_t room, std::uint64_t /*flowfiles*/) const { return room; }

  /// Sees each run's result, and may change its transaction, before that goes to the committer.
  virtual void note_result(RunResult& /*result*/, const Environment& /*environment*/) {}

  /// Whether the run only put its flowfiles off, because the outside world does not take them.
  virtual bool is_stuck(const transactions::Transaction& /*run*/) const { return false; }

  /// Whether it has taken none of its input for so long that the flow counts as idle while it pauses.
  virtual bool has_given_up() const { return false; }

  /// For a Triggered processor: a transaction that queues again the parked flowfiles which no task holds, if any.
  virtual std::optional<transactions::Transaction> release_held(transactions::QueueState& /*parking*/) {
    return std::nullopt;
  }

  /// For a Triggered processor that a user has stopped: ends an idle task, which then holds nothing. Returns what is
  /// left to do on the task's thread, if anything.
  virtual std::function<void()> stop_task(Task& /*task*/) { return nullptr; }

  /// When the processor wants a run without input, if ever.
  virtual std::optional<TimePoint> tend_at() const { return std::nullopt; }
  virtual void request_tending() {}
  virtual void begin_tending() {}

  /// See Sink::changed_checkpoint().
  virtual std::optional<std::string> changed_checkpoint() const { return std::nullopt; }
  virtual void restore_checkpoint(std::string_view /*checkpoint*/) const {}

  /// Whether it ever keeps back the credit for flowfiles that it has taken. Any thread may ask.
  virtual bool withholds_credit() const { return false; }

  /// From when on the actor is to call refund_credit(), if it is. It also does so whenever the flow stalls.
  virtual std::optional<TimePoint> refund_at() const { return std::nullopt; }
  virtual void refund_credit() {}
};

/// The run that is in progress, as a driver sees it.
struct DriverRun {
  session::ProcessSession& session;
  RunResult& result;
  std::unique_ptr<Resumable::Job>& job;  ///< lasts from one run of a lease to the next
  bool fails_if_unreachable = false;     ///< see Unreachable
  bool must_end = false;                 ///< set to take no more input in this run
  std::span<const Siblings> following;   ///< the groups after the input, which Driver::process() may go on into
  Driver::Task* task = nullptr;
  RetryRules* retries = nullptr;  ///< for flowfiles that a driver routes outside Driver::process()
  /// Set if the run must go on through all that Driver::prepare() has dealt with, whatever room, time or a stop say.
  bool must_take_prepared = false;
  bool follows_sync = false;  ///< the task's last run ended with RunResult::awaits_sync
};

/// Whether a sink's run only put its flowfiles off.
bool has_put_off(const transactions::Transaction& run);

/// For a processor that is not a source. Any thread may call `request_tending`, which is to have the actor call
/// Driver::request_tending().
std::unique_ptr<Driver> make_driver(Processor& processor, std::function<void()> request_tending);

/// Call it while handling what a processor threw. Returns the message if a flowfile is to blame, and otherwise throws
/// the exception on.
std::string fault_in_flight();

}  // namespace sluice::processors
