#pragma once

// The base classes of processors, called forms. A processor derives from the form that fits its work, and describes
// itself in a Spec. It acts only through the flowfile and the Step that it is given: the engine supplies batching, back
// pressure and commits. If it throws, all that it did for that flowfile is undone (error.hpp says what happens next).
//
//   Plain       one flowfile in, a relationship out
//   Resumable   the same, for work that takes several transactions
//   Parking     holds flowfiles until a signal comes
//   Gathering   holds flowfiles in its state, as a merge does
//   Triggered   takes and sends flowfiles as it chooses, as NiFi's processors do: see triggered.hpp
//   Sink        acts on the outside world, for one flowfile at a time
//   BatchSink   the same, for many flowfiles in one transaction: see batch_sink.hpp
//   Source      polls the outside world
//   Listener    is called by the outside world

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/model/relationship.hpp>
#include <sluice/flows/model/signal.hpp>

namespace sluice {

class BatchSink;
class Environment;
class Gathering;
class Listener;
class Parking;
class Plain;
class Resumable;
class Sink;
class Source;
class Step;
class StubbableSink;
class TestDirectory;
class Triggered;

/// A processor, typed as the form that it derives from.
using ProcessorForm =
    std::variant<Plain*, Resumable*, Parking*, Gathering*, Triggered*, Sink*, BatchSink*, Source*, Listener*>;

/// The root of all forms. Spec::create makes one, and the engine owns it. Its constructor only reads its Setup and
/// opens nothing, since `sluice validate` constructs it too.
class Processor {
 public:
  virtual ~Processor() = default;

  /// Throws Error if the processor cannot start on this machine. Called before the engine touches anything.
  virtual void check(Environment& /*environment*/) const {}

  /// Called by `sluice test`, before any other use, on a processor that acts on the outside world. Returns true if it
  /// will now change nothing outside `directory`, except through its services. Otherwise the test puts a stub in its
  /// place, or does not run it.
  virtual bool confine_to(const TestDirectory& /*directory*/) { return false; }

  /// Tells the engine how to call it. Each form implements this, and a processor does not.
  virtual ProcessorForm as_form() = 0;
};

/// What a processor that takes input does outside the engine, such as on a server.
enum class OutsideAccess {
  /// Nothing that makes it wait. It runs on the engine's pool.
  none,
  /// It only reads. It runs on a thread that may block, and may get flowfiles that are not yet committed.
  reads,
  /// It may change something. It runs on a thread that may block, and gets each flowfile only once that is committed.
  writes,
};

/// The base of the forms that take flowfiles from queues. The answers must not change while the processor lives.
class InputProcessor : public Processor {
 public:
  /// Any form may wait for a server, if it says so here.
  virtual OutsideAccess outside_access() const { return OutsideAccess::none; }

  /// Whether it calls Step::state(). It then runs as one task.
  virtual bool keeps_state() const { return false; }

  /// Whether it runs while any one of its relationships has room, and not only while all have. See Step::room_in().
  virtual bool picks_by_room() const { return false; }

  /// Whether it calls Step::notify() or Step::park().
  virtual bool uses_signals() const { return false; }

  /// How many flowfiles it takes in each scheduled run, if the flow gives it a schedule.
  virtual std::size_t flowfiles_per_turn() const { return 1; }
};

/// The simplest form: one flowfile in, and a relationship for it out.
class Plain : public InputProcessor {
 public:
  /// May be called from several threads at once.
  ///
  /// One call may stand for many flowfiles. If it reads only what the flowfile shares with its siblings, such as the
  /// other fragments of a split, the engine applies the result to them without calling again. So it must have no effect
  /// except through its arguments.
  ///
  /// Idle threads may be given later flowfiles ahead of their turn, and the engine puts the results in order. See
  /// announce_ordered_effect() for work that must happen in turn.
  virtual Relationship process(FlowFile& flowfile, Step& step) const = 0;

  /// Whether Step::state() is the one table that all such processors of the flow share. They then run one at a time.
  /// Needs keeps_state().
  virtual bool shares_state() const { return false; }

  /// Whether it uses the shared state as the map cache, which one node of a cluster holds for all.
  virtual bool uses_cache() const { return false; }

  /// In a cluster, each flowfile is brought to the node whose Step::member() is in this attribute. Empty for none.
  virtual std::string_view node_attribute() const { return {}; }

  /// Whether it calls Step::await().
  virtual bool awaits_descendants() const { return false; }

  /// If so, the failures of descendants that it ignores, each as `processor` or `processor.relationship`.
  virtual std::vector<std::string> ignored_failures() const { return {}; }

  ProcessorForm as_form() override { return this; }
};

/// The form for work that takes too long, or yields too much, for one transaction. Splitters are of this form.
class Resumable : public InputProcessor {
 public:
  /// The work on one flowfile. It is given the same flowfile each time.
  class Job {
   public:
    virtual ~Job() = default;

    /// Works until Step::room() is zero, or for a few milliseconds. When all is done, changes the flowfile if need be
    /// and returns where it goes.
    virtual std::optional<Relationship> resume(FlowFile& flowfile, Step& step) = 0;

    /// How far the job has got. It is committed with what resume() sent.
    virtual std::string position() const = 0;
  };

  /// `position` is empty at first, and after a restart the one that was last committed.
  virtual std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view position, Step& step) const = 0;

  ProcessorForm as_form() final { return this; }
};

/// The form for waiting on a signal: process() may return Step::park(). The flowfile then leaves its queue, and is
/// stored until the engine sends it to `success`, to `expired` or, if the flow connects that elsewhere, to `wait`.
class Parking : public Plain {
 public:
  bool uses_signals() const final { return true; }

  /// The signals that it will wait for, as far as its properties tell.
  virtual SignalClaim claim() const = 0;

  /// Whether parked flowfiles still count against the queue that they came from, for as long as anything else can move.
  virtual bool throttles() const { return false; }

  ProcessorForm as_form() final { return this; }
};

/// The form for merges. Flowfiles that it puts into a StoredValue of Step::state() are parked until it erases that
/// value. It must send on, or fail, every flowfile that it was given. It has one task, and after any call that throws
/// the state is as it was before the call.
class Gathering : public InputProcessor {
 public:
  /// An event that the engine tells the processor of.
  struct Notice {
    enum class Kind {
      /// No further fragment of the split `split` can arrive. This may be given for a split of which the processor
      /// knows nothing, and more than once.
      exhausted,
      /// A run with `--once` has nothing else left to do: release partial bins.
      flush,
    };
    Kind kind;
    Uuid split;
  };

  bool keeps_state() const final { return true; }

  /// Whether it puts fragments back together. The engine then tracks the fragments of the splitters upstream
  /// (Split::is_followed), to give the notice `exhausted`.
  virtual bool reassembles() const { return false; }

  /// Takes in the first few of the siblings, at least one, and returns how many. If it throws, it is given the first
  /// alone, and if it throws again that flowfile is at fault.
  virtual std::size_t gather(const Siblings& input, Step& step) const = 0;

  /// The same, for a processor that can go on into the groups of siblings that follow. It counts across them.
  virtual std::size_t gather_groups(const Siblings& input, std::span<const Siblings> /*following*/, Step& step) const {
    return gather(input, step);
  }

  virtual void notice(const Notice& notice, Step& step) const = 0;

  /// Works on the flowfiles that it holds, until Step::room() is zero or for a few milliseconds. Called at the start,
  /// after input or a notice, and at the time that it last returned. Returning a time that has passed asks for another
  /// call before any more input. `is_drained` says that no input is waiting. Whatever it throws is an outage.
  virtual std::optional<TimePoint> tend(Step& step, bool is_drained) const = 0;

  ProcessorForm as_form() final { return this; }
};

/// The form for effects on the outside world. It runs on a thread that may block. process() is called for every single
/// flowfile, and only once that is committed. After a crash it may get a flowfile again, with the same uuid.
class Sink : public Plain {
 public:
  OutsideAccess outside_access() const final { return OutsideAccess::writes; }

  /// How many flowfiles prepare() wants to see at most. With zero it is never called.
  virtual std::size_t lookahead() const { return 0; }

  /// Shows the flowfiles that process() will probably get next, so that slow work can be done for many at once. Returns
  /// how many of the first it has dealt with, at least one, and is called again after those. It must have no effect
  /// that others can see, and finish() must undo what process() did not use. If it throws, the first flowfile is at
  /// fault.
  virtual std::size_t prepare(const Batch& upcoming, Step& /*step*/) const { return upcoming.size(); }

  /// Called at the end of each run, before the commit, to make its effects durable. If it throws, the run is repeated.
  virtual void finish(Step& /*step*/) const {}

  /// Whether it has work to do even when no flowfile comes, and so wants calls of tend(). Needs keeps_state().
  virtual bool needs_tending() const { return false; }

  /// Called in a run of its own: at the start, after the Step::after_commit() actions of any run, and at the time that
  /// it last returned. A run with `--once` does not wait for that time. Whatever it throws is an outage.
  virtual std::optional<TimePoint> tend(Step& /*step*/) const { return std::nullopt; }

  /// A checkpoint is one small value that the sink keeps through a restart. Unlike Step::state(), it is committed apart
  /// from any flowfile, so the sink may run as several tasks. Both calls must be thread-safe.
  ///
  /// The first returns the value to store, if it has changed since the last call. The second is called before the first
  /// flowfile, if a value has been stored.
  virtual std::optional<std::string> changed_checkpoint() const { return std::nullopt; }
  virtual void restore_checkpoint(std::string_view /*checkpoint*/) const {}

  /// Itself, if it derives from StubbableSink.
  virtual const StubbableSink* as_stubbable() const { return nullptr; }

  ProcessorForm as_form() final { return this; }
};

/// The form for fetching input from the outside world. All its calls come on one thread, which may block:
///
///     start(), then poll() for as long as there is room, pause() and resume() around each lack of it, and stop()
///
/// To acknowledge what a poll took, use Step::after_commit(). To give it back, use Step::on_abort(). Whatever a call
/// throws is an outage. The engine then backs off, and unless survives_errors() it makes a new processor, which finds
/// in Step::state() what the old one had committed.
class Source : public Processor {
 public:
  /// When to call poll() again.
  struct Next {
    enum class When {
      /// This scheduled run continues, as soon as there is room.
      continuing,
      /// Once all that the source has done so far is synced, with or without room, and even if the engine is stopping.
      /// That is the moment to acknowledge.
      committed,
      /// At the next scheduled run. More input is waiting.
      next_turn,
      /// At the next scheduled run. All that was there is taken, so a run with `--once` polls no more.
      drained,
      /// For a listener: after its next call of EngineCallbacks::wake, with or without room.
      woken,
    };

    When when;
    Duration delay{};  ///< no sooner than this
  };

  /// Creates and sends flowfiles, until Step::room() is zero or nothing is left.
  virtual Next poll(Step& step) = 0;

  /// Opens its client. Called before the first poll(), and again if the processor is started after stop().
  virtual void start(Step& /*step*/) {}

  /// Says that the queues or the disk are full, so that no poll() will come until resume(). A client that must show
  /// that it is alive returns a time, after which this is called again.
  virtual std::optional<Duration> pause() { return std::nullopt; }
  virtual void resume() {}

  /// Closes its client, when the processor or the engine stops. It follows the Step::after_commit() actions of the last
  /// poll. After a failed commit the engine only destroys the processor, so the destructor must close the client too.
  virtual void stop() {}

  /// Whether the same processor, with its client, is polled again after a call has thrown. The failed poll's flowfiles
  /// and changes of state are undone, so its Step::on_abort() actions must undo what it remembers of them.
  virtual bool survives_errors() const { return false; }

  /// Whether the flow may give it several `tasks`. Each is then a processor of its own. They share one Step::state(),
  /// in which a task sees another's changes only once those are synced. So a task must leave a key alone from its first
  /// change by another until then.
  virtual bool runs_in_parallel() const { return false; }

  /// Whether it calls Step::state(). A source that does not run in parallel may do so whatever this says.
  virtual bool keeps_state() const { return true; }

  /// Whether it removes its input. Its state then lists the work that this node has begun, and in a cluster stays on
  /// this node.
  virtual bool consumes() const { return false; }

  /// Whether it makes its flowfiles up, rather than receives them.
  virtual bool generates() const { return false; }

  ProcessorForm as_form() override { return this; }
};

/// A source whose input comes to it, on threads of its own. It is not opened in a run with `--once`. Its destructor
/// must end those threads.
class Listener : public Source {
 public:
  /// How the listener's threads reach the engine. Any thread may call these, until the listener is destroyed.
  struct EngineCallbacks {
    /// Asks for a call of poll().
    std::function<void()> wake;
    /// Whether the processor is running and its queues have room. If not, refuse new input.
    std::function<bool()> is_open;
    /// For a body that streams in. Flush it before poll() sends its content.
    std::function<std::unique_ptr<ContentWriter>()> new_writer;
  };

  /// Another name for EngineCallbacks.
  using Door = EngineCallbacks;

  /// Called once, before the first poll(). What it throws is an outage.
  virtual void open(EngineCallbacks engine) = 0;

  ProcessorForm as_form() final { return this; }
};

}  // namespace sluice
