#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <sluice/flows/os/environment.hpp>

namespace caf {
class actor_system;
}

namespace sluice::host {

class SimulatedNetwork;

/// CAF's deterministic scheduler with a virtual clock. An engine that is given one runs only while the simulation is
/// driven, by these methods or by Engine::settle(), and on the calling thread. Files are real. Not thread-safe.
class Simulation {
 public:
  /// With a seed, the order of the actors and all uuids are random but follow from it. Without, actors run in the
  /// order in which they got work, and uuids are really random.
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

 private:
  struct World;
  std::unique_ptr<World> world_;
};

}  // namespace sluice::host
