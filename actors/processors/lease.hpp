#pragma once

// A lease is input that a queue has handed to its consumer. The flowfiles stay stored in the queue until a transaction
// records that they were taken. Lease::run() feeds them to the processor, and decides what becomes of those that fail:
// another try later, or a dead letter.

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <sluice/actors/processors/drivers/driver.hpp>
#include <sluice/actors/processors/shared_run.hpp>
#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/session/flow.hpp>
#include <sluice/flows/session/step_context.hpp>

namespace sluice::processors {

/// Some entries of one queue, and how far the processor has got with them. Not thread-safe: one task has it at a time.
class Lease {
 public:
  /// The subject of the trouble that a run reports when flowfiles fail again in a processor's `retry`.
  static constexpr const char* retry_subject = "retry";
  /// The same for a Triggered processor that makes no progress with its input.
  static constexpr const char* stall_subject = "input";

  /// The inputs and limits of one run.
  struct RunOptions {
    const Driver& driver;
    const Retry& retry;
    std::span<const char> retried;  ///< by relationship
    session::StepContext context;
    std::size_t limit;                  ///< finish at most this many flowfiles
    bool is_last;                       ///< the processor has no other lease waiting
    bool fails_if_unreachable = false;  ///< see Unreachable

    /// Flowfiles that are smaller than this go back to the queue for a moment, untouched.
    std::uint64_t smallest = 0;
    /// All that the run does is to put the first flowfile back, in an entry of its own.
    bool isolates_first = false;
    SharingPlan sharing;

    Driver::Task* task = nullptr;
    bool may_block = false;
    /// The last run ended with RunResult::awaits_sync. This one takes the flowfiles that it prepared, expired or not.
    bool follows_sync = false;
    Duration penalty{};  ///< see Node::penalty
  };

  Lease(transactions::QueueState& queue, std::deque<store::QueueEntry> entries);

  static Lease of_one(transactions::QueueState& queue, store::QueueEntry entry);

  bool is_finished() const { return entries_.empty(); }
  std::size_t flowfiles_left() const;
  Load load_left() const;

  /// Whether it has at least this many flowfiles, or this much content, or takes this much memory.
  bool reaches(const Load& load, std::size_t memory_bytes) const;

  /// Adds the entries of a later lease of the same queue, which must have no job.
  void append(Lease later);

  /// The flowfile that the processor is given next, unless something else comes first.
  std::optional<FlowFile> first() const;

  /// Takes out the first entry, if only one flowfile is left of it.
  std::optional<Lease> split_off_first();

  /// Whether the next item is no new input: a job in progress, a notice, or flowfiles that are only to be sent on.
  bool is_under_way() const;

  /// The same, or a job that was begun before a restart.
  bool is_begun() const { return is_under_way() || !entries_.front().cursor.position.empty(); }

  /// One run. A flowfile that makes the processor throw is set aside, to be tried again or to become a dead letter,
  /// and the rest go on.
  RunResult run(const RunOptions& options);

  /// The same entries, for another run in place of one whose result will be dropped.
  Lease backup() const;

  bool has_job() const { return job_ != nullptr; }

  /// Takes out the job in progress, if any. The next run begins it again from its last position.
  std::unique_ptr<Resumable::Job> take_job() { return std::move(job_); }

  /// Ends the lease, with the entries on their way back to the queue.
  void give_back(transactions::Transaction& transaction);

 private:
  class Run;

  explicit Lease(transactions::QueueState& queue) : queue_(&queue) {}

  /// Up to `most` of the first flowfiles, as far as each needs only a first call of the processor.
  Batch shareable(std::size_t most) const;

  transactions::QueueState* queue_;
  std::vector<store::QueueEntry> entries_;  ///< a deque would allocate each time that the lease is moved
  std::unique_ptr<Resumable::Job> job_;
  std::set<std::shared_ptr<const void>> holds_;  ///< on what the job has written: see ContentWriter::hold()
};

}  // namespace sluice::processors
