// The real actors on the deterministic scheduler, over random flows, orders, reloads and crashes, against a model.

#include "tests/actors/simulation/random_flow.hpp"

#include <algorithm>
#include <numeric>

#include <gmock/gmock.h>

#include <sluice/storage/store/store.hpp>

#include "tests/support/simulated_flow.hpp"
#include "tests/support/small_disk.hpp"

namespace sluice::testing {

namespace {

/// The same flow, with some of its processors restarted and other thresholds.
Flow retouched(Flow flow, std::mt19937_64& random) {
  for (Node& node : flow.nodes) {
    if (random() % 4 == 0) node.definition.clear();
  }
  for (Connection& connection : flow.connections) {
    if (random() % 4 == 0) connection.max_count = random() % 5;
  }
  if (random() % 10 == 0) ++flow.settings.swap_threshold;
  return flow;
}

void run_with_crashes(SimulatedFlow& run, std::mt19937_64& random) {
  for (std::size_t crashes = random() % 8; crashes > 0; --crashes) {
    run.engine();
    for (std::size_t steps = random() % (random() % 2 == 0 ? 80 : 800); steps > 0; --steps) {
      if (random() % 20 == 0) run.simulation.skip(std::chrono::milliseconds(50));
      if (random() % 100 == 0) run.engine().reload(retouched(run.flow, random));
      run.simulation.step();
    }
    random() % 5 == 0 ? run.stop() : run.crash();
  }
}

void simulate(std::uint64_t seed, bool has_small_disk, std::size_t& compared) {
  std::mt19937_64 random(seed);
  RandomFlow flow(random, false, has_small_disk);
  SCOPED_TRACE(flow.json());
  std::optional<SmallDisk> disk;  // outlives the engine
  SimulatedFlow run(flow.json(), seed);
  if (has_small_disk) {
    run.environment = &disk.emplace(run.simulation.environment(), run.directory / "data", flow.small_disk_bytes());
  }
  const Results expected = flow.write_input(run.directory);

  run_with_crashes(run, random);
  ASSERT_TRUE(run.engine().drain(std::chrono::hours(1))) << "the flow does not finish\n" << run.log.str();
  run.stop();
  {
    const recovery::Verification scan =
        store::Store(run.directory / "data", run.simulation.environment().files(), store::Store::Access::read_only)
            .verify();
    for (const recovery::Finding& finding : scan.findings) ADD_FAILURE() << finding.message;
  }

  // Only now does anything pass `end`, so nothing that a crash repeated is seen twice.
  run.engine().set_running("end", true);
  run.engine().settle();
  EXPECT_EQ(run.engine().statistics().remaining, 0U) << run.log.str();

  Results found;
  std::vector<std::size_t> numbers;
  for (const Input& flowfile : run.passed["end.success"]) {
    found.passed.push_back({flowfile.content, flowfile.attributes.at("trail")});
    numbers.push_back(std::stoul(flowfile.attributes.at("number")));
  }
  for (const DeadLetter& letter : run.engine().dead_letters()) {
    found.dead.push_back({letter.flowfile.content().text(), letter.flowfile.get("trail").text()});
  }
  found.sort();
  EXPECT_EQ(found.passed, expected.passed) << run.log.str();
  EXPECT_EQ(found.dead, expected.dead) << run.log.str();

  compared += expected.passed.size() + expected.dead.size();

  std::vector<std::size_t> one_to_n(numbers.size());
  std::iota(one_to_n.begin(), one_to_n.end(), 1);
  EXPECT_EQ(numbers, one_to_n);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(run.directory / "in")) {
    EXPECT_TRUE(entry.is_directory()) << entry.path();
  }
}

TEST(RandomFlows, MatchTheModelThroughRandomOrderAndCrashes) {
  std::size_t compared = 0;
  for_each_seed(200, [&](std::uint64_t seed) { simulate(seed, false, compared); });
  fmt::print("compared {} flowfiles\n", compared);
}

TEST(RandomFlows, ThatExpandTheirInputMatchTheModelOnASmallDisk) {
  std::size_t compared = 0;
  for_each_seed(40, [&](std::uint64_t seed) { simulate(seed, true, compared); });
  fmt::print("compared {} flowfiles\n", compared);
}

}  // namespace
}  // namespace sluice::testing
