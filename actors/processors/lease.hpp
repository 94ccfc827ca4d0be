#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <sluice/actors/processors/drivers/driver.hpp>
#include <sluice/actors/transactions/transaction.hpp>
#include <sluice/flows/session/flow.hpp>
#include <sluice/flows/session/step_context.hpp>

namespace sluice::processors {

/// Parcels that a queue has handed to its consumer, and the work on them so far. One task has it at a time.
class Lease {
 public:
  /// Of the trouble that a run reports when flowfiles fail again in a processor's `retry`.
  static constexpr const char* retry_subject = "retry";

  /// What one run goes by.
  struct RunOptions {
    const Driver& driver;
    const Retry& retry;
    std::span<const char> retried;  ///< by relationship
    session::StepContext context;
    std::size_t limit;                  ///< finish at most this many flowfiles
    bool is_last;                       ///< the processor has no other lease at hand
    bool fails_if_unreachable = false;  ///< see Unreachable

    /// Flowfiles that are smaller than this go back to the queue for a moment, untouched.
    std::uint64_t smallest = 0;
    /// All that the run does is to put the first flowfile back, in a parcel of its own.
    bool isolates_first = false;
  };

  Lease(transactions::QueueState& queue, std::deque<store::QueueEntry> parcels)
      : queue_(&queue), parcels_(std::move(parcels)) {}

  bool is_finished() const { return parcels_.empty(); }
  std::size_t flowfiles_left() const;

  /// The flowfile that the processor is given next, unless something else comes first.
  std::optional<FlowFile> first() const;

  /// Takes out the first parcel, if only one flowfile is left of it.
  std::optional<Lease> split_off_first();

  /// Whether what comes next is something that the processor has already taken up.
  bool is_under_way() const;

  /// The same, or something that it took up before a restart.
  bool is_begun() const { return is_under_way() || !parcels_.front().cursor.position.empty(); }

  /// One run. A flowfile that makes the processor throw is set aside, to be tried again or to become a dead letter,
  /// and the rest go on.
  RunResult run(const RunOptions& orders);

  /// The same parcels, for another run in place of one whose result will be dropped.
  Lease backup() const { return {*queue_, parcels_}; }

  /// Ends the lease, with the parcels on their way back to the queue.
  void give_back(transactions::Transaction& transaction);

 private:
  class Run;

  transactions::QueueState* queue_;
  std::deque<store::QueueEntry> parcels_;
  std::unique_ptr<Resumable::Job> job_;
  std::set<std::shared_ptr<const void>> holds_;  ///< on what the job has written: see ContentWriter::hold()
};

}  // namespace sluice::processors
