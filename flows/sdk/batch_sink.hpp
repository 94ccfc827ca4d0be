#pragma once

// The form for a sink that writes many flowfiles in one transaction of the other side, such as a database.
//
// Each task has a Writer. For each batch the engine calls
//
//     begin(), write() for each flowfile, prepare(), commit(), and then route() for each flowfile
//
// so where a flowfile goes is decided only after the other side has answered. If a call before route() throws, the
// engine calls rollback(), and goes on by what was thrown:
//
//   Outage, Stopped   No flowfile is to blame. The batch stays in its queue.
//   WriteAgain        The same batch is written again at once.
//   anything else     The batch is refused. The engine writes it again in smaller parts, down to the one flowfile at
//                     fault, which it gives to BatchSink::refuse(). The others are written, in their order.
//
// A crash or a cut connection can come between the other side's commit and the engine's. A writer that returns a
// receipt from prepare() is then asked whether that transaction committed, and so writes each flowfile exactly once.
// Any other writer gets those flowfiles again.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/step.hpp>

namespace sluice {

/// Its methods, unlike a Writer's, may be called from several threads at once.
class BatchSink : public InputProcessor {
 public:
  /// How large a batch is, unless it is one group. Without `outgrows_queues`, it also ends at 5,000 flowfiles and at
  /// the room in the outgoing queues.
  struct Policy {
    std::size_t count = 5000;
    ByteSize bytes = mebibytes(16);  ///< of content; a larger flowfile is a batch of its own
    /// How long a batch that is not full waits for more flowfiles. Those that arrive while the last batch is written
    /// join the next one without it.
    Duration linger{};
    /// For a sink whose commits are slow: under load, a batch may hold more flowfiles than the queues around the sink.
    /// The incoming queue then passes its limits by up to two batches, and a committed batch is routed in parts. Queues
    /// with low limits keep them. Every batch must have a receipt, and the sink no groups.
    bool outgrows_queues = false;
    /// For a server on which a transaction stays open when Sluice dies. A task's id is then synced before its first
    /// batch, and Writer::fence() is called after a restart.
    bool needs_fencing = false;
  };

  /// For begin(), write() and prepare() to throw once the writer has changed what made the batch fail, such as the size
  /// of its requests. It must not throw this for ever.
  class WriteAgain : public Outage {
   public:
    using Outage::Outage;
  };

  /// One task's link to the other side. One thread uses it at a time, and may block. The Step may differ from call to
  /// call. If the engine fails, the writer is destroyed with no rollback(), so its destructor must undo an open batch.
  class Writer {
   public:
    virtual ~Writer() = default;

    virtual void begin(Step& /*step*/) {}

    /// Whether the flowfile can be in one transaction with those written so far. If not, it begins the next batch.
    /// It is not asked for the first flowfile of a batch, nor within a group.
    virtual bool accepts(const FlowFile& /*flowfile*/, Step& /*step*/) { return true; }

    /// Adds the flowfile to the batch. It may buffer, so a refusal may come from a later call. It may read content
    /// and log, and must leave sending to route(). The flowfile is valid only during the call.
    virtual void write(const FlowFile& flowfile, Step& step) = 0;

    /// Sends what is buffered. Returns a receipt for has_committed(), or the empty text if there is no way to tell.
    /// The engine syncs the receipt to its disk before it calls commit(). By then it has also synced the answer for
    /// each earlier receipt of this task, so the other side need only remember the last.
    virtual std::string prepare(Step& /*step*/) { return {}; }

    /// Throw Error only if the other side has certainly not committed. If that is unknown, throw Outage.
    virtual void commit(Step& step) = 0;

    /// Undoes the batch. Called after any failure from begin() on, even of commit(). What it throws is ignored.
    virtual void rollback(Step& /*step*/) {}

    /// Where the batch's flowfile with that index goes, once the batch is committed. As in Plain::process(), it may
    /// change the flowfile, send others, and return Step::fail() for one that the other side did not take. If
    /// it throws Outage or Stopped, this flowfile and those after it stay queued. Anything else makes a dead letter.
    virtual Relationship route(FlowFile& flowfile, std::size_t index, Step& step) = 0;

    /// Whether the transaction with that receipt has committed. The receipt may be another task's, or from before a
    /// restart. Return false only if it can no longer commit, and throw Outage until that is known. Called outside a
    /// batch.
    virtual bool has_committed(std::string_view /*receipt*/, Step& /*step*/) { return false; }

    /// Makes route() answer for the committed batch with that receipt, as it would have after commit().
    virtual void restore(std::string_view /*receipt*/) {}

    /// With Policy::needs_fencing: undoes any transaction that another task left open before the sink was started.
    /// Called for each such task before any batch is written. Whatever it throws is an outage. The writer's own id is
    /// left to its first begin().
    virtual void fence(std::string_view /*task_id*/, Step& /*step*/) {}
  };

  /// A flowfile's place among those that must be written in one transaction, such as the fragments of a split.
  struct GroupMember {
    std::string group;
    std::uint64_t index = 0;
    std::uint64_t count = 0;  ///< of the whole group
  };

  /// Called on the task's thread before its first batch. `task_id` is a uuid that tells this task from every other, in
  /// any flow. It stays the same through restarts from its first receipt on.
  virtual std::unique_ptr<Writer> make_writer(std::string_view task_id, Step& step) const = 0;

  virtual Policy policy() const { return {}; }

  /// Where a flowfile goes that was refused in a batch of its own, or with its group. `cause` is what was thrown. Like
  /// Writer::route(), it may change the flowfile. If it throws Outage, the flowfile stays first in its queue.
  virtual Relationship refuse(FlowFile& /*flowfile*/, const std::exception& cause, Step& step) const {
    return step.fail(cause.what());
  }

  /// Whether it has groups. It then runs as one task.
  virtual bool has_groups() const { return false; }

  /// The engine parks a group's members until all have come. It then writes them by their index in one batch, whatever
  /// the policy, and they are committed or refused together. If this throws, the flowfile is refused.
  virtual std::optional<GroupMember> group_of(const FlowFile& /*flowfile*/) const { return std::nullopt; }

  /// How long after its first member an incomplete group is refused, if ever.
  virtual std::optional<Duration> group_timeout() const { return std::nullopt; }

  /// As for a Sink.
  virtual std::optional<std::string> changed_checkpoint() const { return std::nullopt; }
  virtual void restore_checkpoint(std::string_view /*checkpoint*/) const {}

  OutsideAccess outside_access() const final { return OutsideAccess::writes; }
  bool keeps_state() const final { return has_groups(); }
  ProcessorForm as_form() final { return this; }
};

}  // namespace sluice
