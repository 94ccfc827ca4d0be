#include <random>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include <sluice/actors/host/simulated_network.hpp>
#include <sluice/actors/host/simulation.hpp>

namespace sluice::host {

struct Simulation::World final : SystemEnvironment {
  struct Config : caf::actor_system_config {
    Config() { set("scheduler.policy", caf::atom("testing")); }
  };

  World(TimePoint start_time, std::optional<std::uint64_t> seed)
      : start(start_time), simulated_network(*this, seed.value_or(0)) {
    if (seed) random.emplace(*seed);
    system.await_actors_before_shutdown(false);
  }

  TimePoint now() const override { return start + (scheduler.clock().now() - origin); }
  TimePoint time_of_day() const override { return now(); }
  Uuid random_uuid() override { return random ? Uuid{(*random)(), (*random)()} : SystemEnvironment::random_uuid(); }
  Network& network() override { return simulated_network; }

  Config config;
  caf::actor_system system{config};
  caf::scheduler::test_coordinator& scheduler = dynamic_cast<caf::scheduler::test_coordinator&>(system.scheduler());
  TimePoint start;
  caf::actor_clock::time_point origin = scheduler.clock().now();
  std::optional<std::mt19937_64> random;
  SimulatedNetwork simulated_network;
};

Simulation::Simulation(TimePoint start, std::optional<std::uint64_t> seed)
    : world_(std::make_unique<World>(start, seed)) {}

Simulation::~Simulation() = default;

bool Simulation::step() {
  auto& jobs = world_->scheduler.jobs;
  if (jobs.empty()) return false;
  if (world_->random) std::swap(jobs.front(), jobs[(*world_->random)() % jobs.size()]);
  return world_->scheduler.try_run_once();
}

bool Simulation::fire_timer() { return world_->scheduler.clock().trigger_timeout(); }

void Simulation::skip(Duration duration) { world_->scheduler.clock().advance_time(duration); }

void Simulation::advance(Duration duration) {
  // CAF's own way to advance jumps to the end first, so a timer that is set on the way would be late.
  auto& clock = world_->scheduler.clock();
  const auto end = clock.now() + duration;
  do {
    while (step()) {
    }
  } while (!clock.schedule().empty() && clock.schedule().begin()->first <= end && fire_timer());
  clock.current_time = end;
}

Environment& Simulation::environment() { return *world_; }
SimulatedNetwork& Simulation::network() { return world_->simulated_network; }
caf::actor_system& Simulation::actor_system() { return world_->system; }

}  // namespace sluice::host
