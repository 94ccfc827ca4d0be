#pragma once

// One task of a BatchSink: it takes the task's Writer through each batch, and keeps the rules of receipts.
//
// A batch with a receipt takes two runs. The first ends after prepare(), with the receipt in its transaction. Once that
// is synced, the second commits and routes. So no thread waits for the committer, and a pause or a simulation needs
// nothing special.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <sluice/actors/processors/drivers/batch_sizer.hpp>
#include <sluice/actors/processors/drivers/driver.hpp>
#include <sluice/actors/processors/drivers/receipt_ledger.hpp>
#include <sluice/flows/sdk/batch_sink.hpp>

namespace sluice::processors {

/// What is to become of the next flowfiles. With neither a receipt nor a refusal, they have been parked.
struct BatchDecision {
  std::size_t count = 0;                   ///< of parts if it comes from a write; none if the run must end
  std::shared_ptr<const Receipt> receipt;  ///< of their batch, which is committed
  std::uint64_t index = 0;                 ///< of the first, in that batch
  std::exception_ptr refusal;              ///< a std::exception
};

/// Ends the run, which has not shown whether the other side takes flowfiles.
BatchDecision end_inconclusive(DriverRun& run);

/// Call it while handling what a processor threw. Returns that, as a std::exception.
std::exception_ptr refusal_in_flight();

/// Takes the parts of one batch, each of which is a flowfile or a whole group.
class BatchFiller {
 public:
  /// With no writer, it only counts.
  BatchFiller(BatchSink::Writer* writer, Step& step, std::size_t most_parts, const Load& most)
      : writer_(writer), step_(step), most_parts_(most_parts), most_(most) {}

  /// Returns false if the batch ends before the part that begins with `first`. Otherwise write() must get all of it.
  bool begin_part(const FlowFile& first, const Load& load);

  /// The seed and the serial tell the flowfile from all others.
  void write(const FlowFile& flowfile, const Uuid& seed, std::uint64_t serial);

  std::size_t parts() const { return parts_; }
  std::vector<Receipt::Run> take_flowfiles() { return std::move(flowfiles_); }

 private:
  BatchSink::Writer* writer_;
  Step& step_;
  std::size_t most_parts_;
  Load most_;
  std::size_t parts_ = 0;
  Load load_;
  std::uint64_t written_ = 0;
  std::vector<Receipt::Run> flowfiles_;
};

/// For BatchSink::Policy::needs_fencing: the ids that were stored when the sink started, and are not yet fenced. All
/// its tasks share this.
struct EarlierTasks {
  std::mutex mutex;  ///< held while one is fenced, so that no task begins under that id meanwhile
  std::vector<Uuid> ids;
};

class BatchTask final : public Driver::Task {
 public:
  /// Gives the filler the same parts each time, at least one, for as long as it takes them.
  using Fill = std::function<void(BatchFiller&)>;

  /// What a task of a sink that needs fencing has to do before its first batch.
  struct Fencing {
    std::shared_ptr<EarlierTasks> earlier;  ///< null for nothing
    bool must_store_id = false;
  };

  /// The sink must outlive it. `most` is the size of its largest batch.
  BatchTask(const BatchSink& sink, const Load& most, std::size_t number, const Uuid& id, Fencing fencing)
      : sink_(sink), most_(most), number_(number), id_(id), fencing_(std::move(fencing)), sizer_(most.count) {}

  // For the actor.

  std::size_t number() const { return number_; }
  void set_receipts(std::vector<std::shared_ptr<const Receipt>> receipts) { receipts_ = std::move(receipts); }
  LedgerUpdate take_update() { return std::exchange(update_, {}); }

  // For a run.

  void begin_run();

  /// Whether the last run has left a batch for commit().
  bool has_prepared() const { return prepared_.has_value(); }

  /// The earlier batch that a flowfile was in, if it may have committed.
  std::optional<ReceiptIndex::Cover> find(const Uuid& seed, std::uint64_t serial) const {
    return index_.empty() ? std::nullopt : index_.find(seed, serial);
  }

  /// The batch that the writer has committed last, until it begins or restores another. May be null.
  const std::shared_ptr<const Receipt>& last_committed() const { return answers_for_; }

  /// For flowfiles that find() has found. If their batch is in doubt, it asks the other side and ends the run.
  BatchDecision recover(DriverRun& run, const ReceiptIndex::Cover& cover);

  /// Writes a batch of at most `room`, or else of one part. If that is refused, it writes smaller ones, until one is
  /// committed or prepared, or the first part is refused alone.
  BatchDecision write(DriverRun& run, const Load& room, const Fill& fill);

  BatchDecision commit(DriverRun& run);

  /// Routes or refuses the siblings, counts them in `done`, and advances the decision's index. It passes on only an
  /// outage or a stop.
  void route(DriverRun& run, const Siblings& input, BatchDecision& decided, std::size_t& done, bool heeds_room);

  /// For a run that will not be committed.
  void abandon(DriverRun& run);

  BatchDecision decision;         ///< for the flowfiles that the run is working through
  bool is_last_decision = false;  ///< the run ends after those
  /// The group that was refused last, by its Bin::id, with what was thrown. Its members may take many runs to leave.
  std::pair<std::uint64_t, std::exception_ptr> group_refusal;

 private:
  /// A batch between prepare() and commit().
  struct Prepared {
    std::shared_ptr<const Receipt> receipt;
    std::size_t parts;
    std::string transit_uri;
    std::stop_token stop;  ///< of its run; after Terminate the next run has another
  };

  BatchSink::Writer& writer(DriverRun& run);
  void fence_earlier_tasks(DriverRun& run);
  void ask_about(DriverRun& run, const Receipt& receipt);
  std::optional<BatchDecision> try_to_write(DriverRun& run, const Load& most, const Fill& fill);
  BatchDecision note_committed(std::shared_ptr<const Receipt> receipt, std::size_t parts);
  std::optional<BatchDecision> note_refused(std::size_t parts, bool blames_last);
  void roll_back(DriverRun& run);
  void send(DriverRun& run, const Siblings& input, std::size_t& done, bool heeds_room,
            const std::function<Relationship(FlowFile&)>& choose);

  const BatchSink& sink_;
  const Load most_;
  const std::size_t number_;
  const Uuid id_;
  Fencing fencing_;
  std::unique_ptr<BatchSink::Writer> writer_;
  BatchSizer sizer_;
  std::optional<Prepared> prepared_;
  std::shared_ptr<const Receipt> answers_for_;  ///< the batch that Writer::route() knows of

  // Of the current run.
  std::vector<std::shared_ptr<const Receipt>> receipts_;
  ReceiptIndex index_;
  LedgerUpdate update_;
};

}  // namespace sluice::processors
