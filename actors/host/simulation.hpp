#pragma once

// Runs the real actors on CAF's deterministic scheduler with a virtual clock, so that a test can control and replay
// every interleaving. Files are real.

#include <cstdint>
#include <memory>
#include <optional>

#include <sluice/flows/os/environment.hpp>

namespace caf {
class actor_system;
}

namespace sluice::host {

class SimulatedNetwork;

/// An engine that is given a simulation runs only while these methods or Engine::settle() drive it, and on the calling
/// thread. Not thread-safe.
class Simulation {
 public:
  /// With a seed, the order of the actors and all uuids are pseudo-random and reproducible. Without one, actors run in
  /// the order in which they got work, and uuids are random.
  explicit Simulation(TimePoint start, std::optional<std::uint64_t> seed = std::nullopt);
  ~Simulation();

  /// Lets one actor handle one message. Returns false if none has any.
  bool step();

  /// Moves the clock to the next timer and fires it. Returns false if there is none.
  bool fire_timer();

  /// Moves the clock and fires the timers that are due, but lets no actor run.
  void skip(Duration duration);

  /// Runs all that happens in this much time.
  void advance(Duration duration);

  Environment& environment();
  SimulatedNetwork& network();
  caf::actor_system& actor_system();

  /// From now on, stateless processors share each run as if other threads were idle, however little work it is.
  void share_runs() { shares_runs_ = true; }
  bool shares_runs() const { return shares_runs_; }

 private:
  struct World;
  std::unique_ptr<World> world_;
  bool shares_runs_ = false;
};

}  // namespace sluice::host
