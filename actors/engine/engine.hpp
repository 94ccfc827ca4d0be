#pragma once

// The Engine runs one flow on one data directory. This header has all that an application needs to start, watch, change
// and stop it. docs/guides/embedding.md has examples.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/actors/commit/passage.hpp>
#include <sluice/actors/metrics/statistics.hpp>
#include <sluice/actors/metrics/trouble.hpp>
#include <sluice/actors/runtime/sources.hpp>
#include <sluice/flows/session/flow.hpp>

namespace caf {
class actor_system;
}
namespace spdlog {
class logger;
}

namespace sluice::cluster {
class ClusterLink;
class ClusterNode;
}  // namespace sluice::cluster

namespace sluice::host {
class Simulation;
}

namespace sluice::store {
class Store;
}

namespace sluice {

class Environment;
class Handover;
class InputPort;

/// A flowfile as plain values, to hand to the engine.
struct Input {
  AttributeMap attributes;
  std::string content;
};

struct DeadLetter {
  std::string processor;
  std::string relationship;
  std::string reason;
  TimePoint time;
  FlowFile flowfile;
};

struct ParkedFlowFile {
  std::string processor;
  FlowFile flowfile;
};

/// What a reload did, by the names of the processors.
struct Reloaded {
  std::vector<std::string> added;
  std::vector<std::string> removed;
  std::vector<std::string> restarted;
};

/// How the application takes the flowfiles of one of the flow's `outputs`. See handover.hpp.
struct OutputPort {
  std::string name;

  /// Called with committed flowfiles, on a thread of the port's own. It should return soon, since stop() waits for it,
  /// and may acknowledge later. If it throws, they come again after a pause. Of the engine it may call only
  /// InputPort::try_send(), notify() and statistics(), and it must not wait for a send to be durable.
  std::function<void(Handover)> take;

  /// The most flowfiles in one handover. One holds whatever is ready, and never waits to be filled.
  std::size_t max_flowfiles = 4096;

  /// The most handovers that are not yet acknowledged. With more than one, `take` is called from that many threads at
  /// once, and the order of the queue is lost.
  std::size_t max_handovers = 1;
};

struct EngineOptions {
  std::string data_directory = "sluice-data";
  Sources sources = Sources::run;

  /// Those of the flow's `inputs` that the application feeds, through Engine::input(). They need Sources::run.
  std::vector<std::string> inputs;

  /// Those of the flow's `outputs` that the application takes from. The others keep their flowfiles queued.
  std::vector<OutputPort> outputs;

  /// Null logs nothing.
  std::shared_ptr<spdlog::logger> logger;

  /// Where the actors run: in the caller's system, in a simulation or, with neither, in a system of the engine's own.
  /// These and `environment` must outlive the engine.
  caf::actor_system* actor_system = nullptr;
  host::Simulation* simulation = nullptr;

  /// Null is the simulation's environment if there is one, or else the real one.
  Environment* environment = nullptr;

  /// Makes the engine a node of a cluster. It must outlive the engine.
  cluster::ClusterLink* cluster = nullptr;

  /// Called for each batch that a processor sends to a relationship, in the order of the commits but before they are
  /// synced. The calls come one at a time, on the engine's threads. It must not call the engine.
  std::function<void(const Passage&)> observer;

  /// A sink that cannot connect to its server fails the flowfile, even where the flow would have it wait for the
  /// server. `sluice test` sets it, since a test does not wait for an outage to end.
  bool fails_if_unreachable = false;
};

/// All methods may be called from any thread that is not one of the actor system's. In a simulation, call them only
/// from the thread that drives it. The flowfiles that it returns can be read until it is destroyed.
class Engine {
 public:
  /// Checks the processors, opens the data directory, recovers what it holds and starts the flow. Throws Error if any
  /// of that fails, and has then changed nothing.
  Engine(Flow flow, EngineOptions options);

  /// Calls stop().
  ~Engine();

  /// Valid while the engine lives. Throws Error unless EngineOptions::inputs has the name.
  InputPort& input(std::string_view port);

  /// Queues flowfiles for a processor, all in one transaction and with no back pressure. Throws Error if there is none
  /// of that name that takes input. They are durable once settle() has returned true.
  void send(std::string_view processor, const std::vector<Input>& inputs);

  /// Adds to a signal, as Notify does, and returns when that is durable. An empty counter is `default`. Throws Outage
  /// if a reload or repair keeps it waiting for a second, or if a commit fails first and so may have stored it or not.
  void notify(Notification notification);

  /// Waits until no flowfile can move, all handovers are answered and everything is committed. It does not wait for an
  /// expiry, a source's next scheduled run or the end of an outage, such as an output's refusals. Returns false if
  /// `timeout` passes first. Throws Error if the engine has failed, and Stopped if it has stopped.
  bool settle(std::optional<Duration> timeout = std::nullopt);

  /// Like settle(), but when nothing can move the most upstream partial bins are flushed, until none is left.
  bool drain(std::optional<Duration> timeout = std::nullopt);

  /// Stops or starts one processor. Its queues keep their flowfiles.
  void set_running(std::string_view processor, bool running);

  /// Lets a stopped processor take one flowfile, or a stopped source poll once. Throws Error if it cannot.
  void run_once(std::string_view processor);

  /// Stops a processor, and cuts short the tasks that it has at work. What they had not finished stays queued.
  void terminate(std::string_view processor);

  /// Switches to another flow, and restarts only the processors that differ: see LoadOptions::running. Everything that
  /// is stored carries over. Throws Error if the new flow cannot start, and the old one then keeps running.
  Reloaded reload(Flow flow);

  /// Null unless it is a node of a cluster. Valid while the engine lives.
  cluster::ClusterNode* cluster_node();

  Statistics statistics() const;

  /// Nothing if the flow has no processor or connection of that name.
  std::optional<TrafficHistory> history(std::string_view name, Duration span) const;

  /// The latest warnings and errors of each processor, oldest first.
  std::vector<Bulletin> bulletins() const;

  /// Why work is stuck at present, as `/health` shows it. The texts quote nothing of any flowfile.
  std::vector<std::string> troubles() const;

  /// The same with their full causes. A caller who has just taken the statistics may pass them.
  std::vector<Trouble> troubles_with_causes() const;
  std::vector<Trouble> troubles_with_causes(const Statistics& now) const;

  /// For the classes in actors/admin/. Both throw Outage while the store is not open. Release the result soon, on the
  /// same thread. store_to_repair() pauses the flow until then, and restarts the processor whose flowfiles are to be
  /// taken, if any. Meanwhile the caller must not call the engine.
  std::shared_ptr<store::Store> store_to_read() const;
  std::shared_ptr<store::Store> store_to_repair(std::string_view processor = {});

  /// These return what is committed, oldest first, and hold all of it in memory.
  std::vector<DeadLetter> dead_letters() const;
  std::vector<ParkedFlowFile> parked() const;

  /// After a failed commit or a crashed actor, the engine restarts from the last commit, with back-off. Unless its
  /// sources run, it gives up after six such failures in a row. This then says why, as it does if stop() was called
  /// during a failure. Everything that was committed is safe for the next start.
  std::optional<std::string> failure() const;

  /// Waits until content that no flowfile needs is off the disk. Returns false if `timeout` passes first.
  /// What stop() leaves of it is removed at the next start.
  bool free_space(std::optional<Duration> timeout = std::nullopt);

  /// Ends the runs in progress, commits them and ends the actors. The rest stays queued for the next start, and so
  /// does what is not yet acknowledged. Sends that find no room within a second fail.
  void stop();

  /// Ends the actors and drops all that is not committed, as a crash would.
  void abandon();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice
