#pragma once

// The processor contract. A processor derives from the form that fits its work, and its file defines a Spec.
// It acts only through the flowfile and the Step that it is given; the engine supplies batching, back pressure and
// commits. If it throws, all that it did for that flowfile is undone (error.hpp says what happens next).

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/model/relationship.hpp>
#include <sluice/flows/model/signal.hpp>

namespace sluice {

class Environment;
class Step;

class Processor {
 public:
  virtual ~Processor() = default;

  /// Throws Error if the processor cannot start on this machine. Called before the engine touches anything.
  virtual void check(Environment& /*environment*/) const {}

  /// Whether it calls Step::state(). It then runs as one task.
  virtual bool keeps_state() const { return false; }

  /// Whether its state is the one table that all such processors of the flow share. They then run one at a time.
  /// For the plain form only, which must also say keeps_state().
  virtual bool shares_state() const { return false; }

  /// Whether the shared state that it uses is the map cache, which one node of a cluster has for all.
  virtual bool uses_cache() const { return false; }

  /// An attribute, if any, that holds the Step::member() of the node on which a flowfile must come to it.
  virtual std::string_view node_attribute() const { return {}; }

  /// Whether it runs while any one of its relationships has room, and not only while all have. See Step::room_in().
  virtual bool picks_by_room() const { return false; }

  /// Whether it calls Step::notify() or Step::park().
  virtual bool uses_signals() const { return false; }

  /// Whether it calls Step::await().
  virtual bool awaits_descendants() const { return false; }

  /// If so, the failures of descendants that it passes over, each as `processor` or `processor.relationship`.
  virtual std::vector<std::string> ignored_failures() const { return {}; }

  /// How many flowfiles it takes at each turn when the flow gives it a schedule.
  virtual std::size_t flowfiles_per_turn() const { return 1; }
};

/// The plain form: one flowfile in, and a relationship for it out.
class Plain : public Processor {
 public:
  /// May be called from several threads at once. If the call reads only what the flowfile shares with its siblings,
  /// the engine applies the result to them without calling again. So it must not act except through its arguments.
  virtual Relationship process(FlowFile& flowfile, Step& step) const = 0;
};

/// The resumable form, for work that yields too much for one transaction.
class Resumable : public Processor {
 public:
  /// The work on one flowfile. It is given the same flowfile each time.
  class Job {
   public:
    virtual ~Job() = default;

    /// Works until Step::room() is zero, or for a few milliseconds. When all is done, changes the flowfile if need be
    /// and returns where it goes.
    virtual std::optional<Relationship> resume(FlowFile& flowfile, Step& step) = 0;

    /// Committed with what resume() sent.
    virtual std::string position() const = 0;
  };

  /// `position` is empty at first, and after a restart the one that was last committed.
  virtual std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view position, Step& step) const = 0;
};

/// The parking form: process() may return Step::park(). The flowfile then leaves its queue and is stored under its
/// key until the engine sends it on to `success`, to `expired` or, where the flow leads that away, to `wait`.
class Parking : public Plain {
 public:
  bool uses_signals() const final { return true; }

  virtual SignalClaim claim() const = 0;

  /// Whether parked flowfiles still count against the queue that they came from, for as long as anything else can move.
  virtual bool throttles() const { return false; }
};

/// The parking form for merges. Flowfiles that it puts into a Record of Step::state() are parked until it erases the
/// record. It must send on, or fail, every flowfile that it was given. It has one task, and after any call that throws
/// the state is as it was before the call.
class Gathering : public Processor {
 public:
  struct Notice {
    enum class Kind {
      /// Of the split `split`, no fragment that is not here already can come any more. It may be given for a split of
      /// which the processor knows nothing, and more than once.
      exhausted,
      /// A single pass has come to rest: let go of partial bins.
      flush,
    };
    Kind kind;
    Uuid split;
  };

  bool keeps_state() const final { return true; }

  /// Whether it puts fragments back together. The engine then follows the fragments of the splitters upstream
  /// (Split::is_followed), to give the notice `exhausted`.
  virtual bool reassembles() const { return false; }

  /// Takes in the first few of the siblings, at least one, and returns how many. If it throws, it is given the first
  /// alone, and if it throws again that one is at fault.
  virtual std::size_t gather(const Siblings& input, Step& step) const = 0;

  virtual void notice(const Notice& notice, Step& step) const = 0;

  /// Works on what it holds, until Step::room() is zero or for a few milliseconds. Called at the start, after input or
  /// a notice, and at the time that it last returned; a time that has come asks for the next run before any more input.
  /// `is_drained` says that no input is at hand. Whatever it throws is an outage.
  virtual std::optional<TimePoint> tend(Step& step, bool is_drained) const = 0;
};

/// The outward form for output. It runs on a thread that may block, and sees only committed flowfiles, each of them.
/// After a crash it may see one again, with the same uuid.
class Sink : public Plain {
 public:
  /// Called at the end of each run, before the commit, to make its effects durable. If it throws, the run is repeated.
  virtual void finish(Step& /*step*/) const {}
};

/// The outward form for input. It runs as one task, on a thread that may block. After poll() throws, the engine backs
/// off and makes a new processor, which finds in Step::state() what the old one had committed.
class Source : public Processor {
 public:
  /// When to call poll() again.
  struct Next {
    enum class When {
      /// This turn goes on, as soon as there is room.
      continuing,
      /// Once all that the source has done so far is synced, with or without room, and even if the engine is stopping.
      /// That is the moment to acknowledge.
      committed,
      /// At the next turn of the schedule; more input is waiting.
      next_turn,
      /// At the next turn of the schedule. All that was there is taken, so a single pass ends here.
      drained,
      /// For a listener: after its next call of Door::wake, with or without room.
      woken,
    };

    When when;
    Duration delay{};  ///< no sooner than this
  };

  virtual Next poll(Step& step) = 0;

  /// Whether it removes its input. Its state then tells of what this node has begun, and stays here in a cluster.
  virtual bool consumes() const { return false; }

  /// Whether it makes its flowfiles up, rather than receives them.
  virtual bool generates() const { return false; }
};

/// A source whose input comes to it, on threads of its own. It stays shut in a single pass. Its destructor ends those
/// threads.
class Listener : public Source {
 public:
  /// These may be called from any thread, until the listener is destroyed.
  struct Door {
    /// Asks for a call of poll().
    std::function<void()> wake;
    /// Whether the processor is running and its queues have room. If not, turn new input away.
    std::function<bool()> is_open;
    /// For a body that streams in. Flush it before poll() sends its content.
    std::function<std::unique_ptr<ContentWriter>()> new_writer;
  };

  /// Called once, before the first poll(). What it throws is an outage.
  virtual void open(Door door) = 0;
};

}  // namespace sluice
