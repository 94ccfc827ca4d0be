#pragma once

// The form for processors that take and send flowfiles as they choose, as NiFi's do. Each call is offered the next
// flowfiles of a queue, and answers with sessions:
//
//     void trigger(TriggerRun& run, Step& step) override {
//       for (InputId id = run.first_input(); id < run.end_of_inputs() && step.room() > 0; ++id) {
//         const std::string_view text = run.read(id);
//         const std::string reversed(text.rbegin(), text.rend());
//         run.take(id, {.relationship = success_}).set_content(step.store(reversed));
//         run.commit();
//       }
//     }

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/processor.hpp>

namespace sluice {

/// Names a flowfile that a task was offered. A task never gets the same id twice, even for the same flowfile. It is
/// valid during that run, and for as long as the flowfile is held.
using InputId = std::uint64_t;

/// Where a session sends a flowfile.
struct Destination {
  enum class Kind : std::uint8_t {
    relationship,
    /// It leaves the flow.
    removed,
    /// An input goes to the back of its queue, with its changes.
    requeued,
    /// An input keeps its place in its queue, without its changes. If it is penalized, those behind it go first.
    rolled_back,
    /// To `failure`, or to the dead letters if the processor has no such relationship or it is not connected.
    failed,
  };

  Kind kind = Kind::relationship;
  Relationship relationship;
  bool is_penalized = false;  ///< it waits for the processor's `penalty` in the queue that it goes to
  std::string_view reason;    ///< why it failed; the engine copies it
};

/// One call of a Triggered processor. Valid only during that call, and not thread-safe.
///
/// A session is all that take() and create() add until the next commit(), which makes it count as a whole. One that is
/// still open when the call ends has no effect. An input that no session has committed, and that is not held, keeps
/// its place in the queue. Whatever takes an InputId throws Error if that is unknown, or if a session has settled it.
class TriggerRun {
 public:
  TriggerRun(const TriggerRun&) = delete;
  TriggerRun& operator=(const TriggerRun&) = delete;

  // What is on offer.

  /// The flowfiles, in the order of their queue. They have the ids from first_input() up to end_of_inputs().
  virtual const Batch& offered() const = 0;
  virtual InputId first_input() const = 0;
  InputId end_of_inputs() const { return first_input() + offered().size(); }

  /// An offered or held flowfile, as it was offered. Valid until the next input(). It allocates nothing. This and
  /// read() also work on an offered flowfile that has been settled.
  virtual const FlowFile& input(InputId id) = 0;

  /// Its whole content, as Step::read() gives it, and as fast if the ids rise. Valid until the next read of either.
  virtual std::string_view read(InputId id) = 0;

  /// Whether no more input is waiting behind the offered flowfiles.
  virtual bool is_drained() const = 0;

  // Why it is called.

  /// How often the processor's own code may begin in this run: once in a scheduled turn, and never in a run that is
  /// only for what follows a sync, or for asking after held flowfiles. Otherwise there is no limit.
  virtual std::uint32_t max_triggers() const = 0;

  /// Whether the code is to run although nothing is on offer. See Triggered::triggers_when_empty().
  virtual bool triggers_without_input() const = 0;

  /// Whether this is the run that await_sync() asked for. All of the task's earlier runs are then on the disk. It is
  /// offered nothing. It comes even if the engine is stopping, so it should do its work whatever the stop token says.
  virtual bool follows_sync() const = 0;

  // Sessions.

  /// Adds an input to the session, and returns it to be changed. The reference is valid until the session ends.
  virtual FlowFile& take(InputId id, const Destination& destination) = 0;

  /// Adds a new flowfile with no content to the session, and returns it as take() does. It has the attributes with
  /// which its first parent was offered. With no parent it has those of Step::create(). The parents need not be taken.
  /// Throws Error for a destination in the queue.
  virtual FlowFile& create(std::span<const InputId> parents, const Destination& destination) = 0;

  /// Ends the session. If an input, or a flowfile that descends from it, goes to a relationship in the flow's `retry`,
  /// that input goes back to its queue unchanged, and its descendants are dropped. Step::set_transit_uri() applies to
  /// the sessions that are committed after it. Never refuses for lack of room. If it throws Error, as for attributes
  /// that are too large, the session has had no effect, and should be reported to fault().
  virtual void commit() = 0;

  /// Drops the open session, and blames nothing.
  virtual void roll_back() = 0;

  /// Adds to one of the counters that `sluice counters` shows. The sum commits with the run.
  virtual void add_to_counter(std::string_view name, std::int64_t amount) = 0;

  /// Drops the open session, and blames these inputs. Each is offered again alone after a pause, and after its third
  /// fault becomes a dead letter, unchanged. With no inputs, the run ends as an outage.
  virtual void fault(std::span<const InputId> inputs, std::string reason) = 0;

  // What is to follow this run.

  /// Names all the inputs, offered or held already, that sessions which outlive this run have taken. They leave their
  /// queue and are stored. Any that was held and is not named is offered again, so a task that has lost its sessions
  /// names none. They are also offered again after a restart. Without a call, what was held stays held.
  ///
  /// `has_content` says that such sessions refer to content which the task has written, in this run or an earlier one.
  /// It is then kept until a later call says otherwise.
  ///
  /// Throws Error, and holds nothing, if there are inputs and the processor does not keep state.
  virtual void hold(std::span<const InputId> inputs, bool has_content) = 0;

  /// Asks that the task's next run comes when this one is synced. `--once` and a clean stop wait for it.
  virtual void await_sync() = 0;

  /// Pauses the processor for a second, as NiFi's `context.yield()` does.
  virtual void yield() = 0;

 protected:
  TriggerRun() = default;
  ~TriggerRun() = default;
};

/// Its tasks run on threads that may block, and get only flowfiles that are committed. It may say keeps_state() if the
/// flow gives it one task: see Setup::tasks(). Keys of the state that start with a zero byte are the engine's.
///
/// If runs settle none of their input, the engine pauses between them, and in the end shows a trouble.
class Triggered : public InputProcessor {
 public:
  /// What one task keeps from run to run. One thread has it at a time.
  class Task {
   public:
    virtual ~Task() = default;

    /// Works until the inputs are used up, Step::room() is zero or Step::is_overdue(). It sends flowfiles only through
    /// `run`. Whatever it throws is an outage, or a stop, and the sessions that it has committed still count.
    virtual void trigger(TriggerRun& run, Step& step) = 0;

    /// Called after each trigger(), even one that threw. This is the place to write to Step::state() what the committed
    /// sessions have left, so that it is written once a run. If it throws, the run is abandoned.
    virtual void finish(Step& /*step*/) {}

    /// Says that nothing of the last run will be committed, neither its sessions nor its state, and that the task holds
    /// nothing any more. If a commit fails later, the engine destroys the task instead. Must not throw.
    virtual void abandon() {}
  };

  /// The most that one run is offered. It gets at least one flowfile, whatever the size.
  struct OfferLimits {
    std::size_t count = 4096;
    std::uint64_t bytes = mebibytes(4).bytes;  ///< of attributes, and of the contents that are small
    std::uint64_t small_content_bytes = kibibytes(64).bytes;
  };

  /// Must not block: a task connects in its first trigger(). `number` counts from zero. The processor outlives it.
  virtual std::unique_ptr<Task> make_task(std::size_t number) const = 0;

  virtual OfferLimits offer_limits() const { return {}; }

  /// Whether it is also triggered without input, as with NiFi's TriggerWhenEmpty: at once after a run that did
  /// something, and then ever more seldom, down to once a second. With a schedule, it is triggered in each turn.
  virtual bool triggers_when_empty() const { return false; }

  OutsideAccess outside_access() const final { return OutsideAccess::writes; }
  std::size_t flowfiles_per_turn() const final { return offer_limits().count; }
  ProcessorForm as_form() final { return this; }
};

}  // namespace sluice
