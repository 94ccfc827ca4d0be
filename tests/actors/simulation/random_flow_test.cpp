// The real actors on the deterministic scheduler, over random flows, orders, reloads, crashes and network outages,
// against a model.

#include "tests/actors/simulation/random_flow.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <gmock/gmock.h>

#include <sluice/actors/host/simulated_network.hpp>
#include <sluice/flows/net/http/server.hpp>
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

/// Answers a request with the size of its body.
std::unique_ptr<http::BodyReceiver> answer_with_size(const http::Request& request) {
  return http::respond_with({.text = std::to_string(request.length.value_or(0))});
}

/// Lets time pass until the flow has nothing more to send. Neither settle() nor drain() waits for an outage to end.
void outlast_outages(SimulatedFlow& run) {
  constexpr auto longer_than_any_backoff = std::chrono::seconds(11);
  host::SimulatedNetwork& network = run.simulation.network();
  run.engine().settle();
  for (std::size_t known = SIZE_MAX; std::exchange(known, network.refusals()) != network.refusals();) {
    run.simulation.advance(longer_than_any_backoff);
  }
  network.fail_one_in(0);
}

struct Conditions {
  bool has_small_disk = false;
  std::string server;  ///< the address of a server for the flow to call
  bool has_triggered = false;
};

struct Totals {
  std::size_t compared = 0;
  std::size_t refused_connections = 0;
};

void simulate(std::uint64_t seed, const Conditions& conditions, Totals& totals) {
  const auto& [has_small_disk, server, has_triggered] = conditions;
  std::mt19937_64 random(seed);
  RandomFlow flow(random, false, has_small_disk, server.empty() ? "" : "http://" + server, has_triggered);
  SCOPED_TRACE(flow.json());
  std::optional<SmallDisk> disk;  // outlives the engine
  SimulatedFlow run({}, seed);
  const Catalog catalog = RandomFlow::catalog();
  run.flow = parse_flow(flow.json(),
                        {.parameters = {{"dir", run.directory.path()}}, .catalog = &catalog, .allow_loose_ends = true});
  if (seed % 4 != 0) run.simulation.share_runs();
  if (has_small_disk) {
    run.environment = &disk.emplace(run.simulation.environment(), run.directory / "data", flow.small_disk_bytes());
  }
  const Results expected = flow.write_input(run.directory);

  if (!server.empty()) run.simulation.network().fail_one_in(2 + random() % 10);

  run_with_crashes(run, random);
  if (!server.empty()) outlast_outages(run);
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
    found.passed.push_back(Item::of(flowfile.content, flowfile.attributes));
    numbers.push_back(std::stoul(flowfile.attributes.at("number")));
  }
  for (const DeadLetter& letter : run.engine().dead_letters()) {
    found.dead.push_back(Item::of(letter.flowfile.content().text(), letter.flowfile.attributes()));
  }
  found.sort();
  EXPECT_EQ(found.passed, expected.passed) << run.log.str();
  EXPECT_EQ(found.dead, expected.dead) << run.log.str();

  totals.compared += expected.passed.size() + expected.dead.size();
  totals.refused_connections += run.simulation.network().refusals();

  std::vector<std::size_t> one_to_n(numbers.size());
  std::iota(one_to_n.begin(), one_to_n.end(), 1);
  EXPECT_EQ(numbers, one_to_n);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(run.directory / "in")) {
    EXPECT_TRUE(entry.is_directory()) << entry.path();
  }
}

TEST(RandomFlows, MatchTheModelThroughRandomOrderAndCrashes) {
  Totals totals;
  for_each_seed(200, [&](std::uint64_t seed) { simulate(seed, {}, totals); });
  fmt::print("compared {} flowfiles\n", totals.compared);
}

TEST(RandomFlows, WithTriggeredProcessorsMatchTheModel) {
  Totals totals;
  for_each_seed(60, [&](std::uint64_t seed) { simulate(seed, {.has_triggered = true}, totals); });
  fmt::print("compared {} flowfiles\n", totals.compared);
}

/// Each step sends all that it keeps to one relationship, so the lines must come out in the order of the file.
void simulate_chain(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  SimulatedFlow run(R"({"parameters": {"dir": ""}, "processors": {
    "read": {"type": "GetFile", "properties": {"Input Directory": "#{dir}/in"}},
    "lines": {"type": "SplitText", "properties": {"Line Split Count": 1}, "terminate": ["original"]},
    "extract": {"type": "ExtractText", "properties": {"n": "^([0-9]+)$"}, "terminate": ["unmatched"]},
    "divide": {"type": "UpdateAttribute", "properties": {"x": "${literal(1):divide(${n:mod(17)})}"}},
    "rewrite": {"type": "ReplaceText", "properties": {"Search Value": "1", "Replacement Value": "one"}},
    "end": {"type": "Funnel", "disabled": true}}, "connections": [
    {"from": "read", "on": "success", "to": "lines"}, {"from": "lines", "on": "splits", "to": "extract"},
    {"from": "extract", "on": "matched", "to": "divide"}, {"from": "divide", "on": "success", "to": "rewrite"},
    {"from": "rewrite", "on": "success", "to": "end"}]})",
                    seed);
  run.simulation.share_runs();
  for (Connection& connection : run.flow.connections) {
    if (run.flow.nodes[connection.to].name != "end" && random() % 2 == 0) connection.max_count = 2 + random() % 20;
    if (run.flow.nodes[connection.to].name != "end" && random() % 4 == 0) connection.max_size = {5 + random() % 40};
  }
  std::string text;
  std::vector<std::string> expected;
  std::size_t dead = 0;
  for (std::size_t number = 1, lines = 20 + random() % 60; number <= lines; ++number) {
    const bool matches = random() % 5 != 0;
    text += fmt::format("{}{}\n", number, matches ? "" : "?");
    if (!matches) continue;
    std::string rewritten;
    for (const char digit : std::to_string(number)) rewritten += digit == '1' ? "one" : std::string{digit};
    if (number % 17 == 0) {
      ++dead;
    } else {
      expected.push_back(fmt::format("{}={}", number, rewritten));
    }
  }
  run.directory.write("in/lines.txt", text);

  run_with_crashes(run, random);
  ASSERT_TRUE(run.engine().drain(std::chrono::hours(1))) << run.log.str();
  run.stop();
  run.engine().set_running("end", true);
  run.engine().settle();
  std::vector<std::string> found;
  for (const Input& flowfile : run.passed["end.success"])
    found.push_back(flowfile.attributes.at("n") + "=" + flowfile.content);
  EXPECT_EQ(found, expected) << run.log.str();
  EXPECT_EQ(run.engine().dead_letters().size(), dead);
}

TEST(RandomFlows, SharedRunsKeepTheOrderThroughBackPressureFaultsAndCrashes) { for_each_seed(40, simulate_chain); }

TEST(RandomFlows, ThatExpandTheirInputMatchTheModelOnASmallDisk) {
  Totals totals;
  for_each_seed(40, [&](std::uint64_t seed) { simulate(seed, {.has_small_disk = true}, totals); });
  fmt::print("compared {} flowfiles\n", totals.compared);
}

TEST(RandomFlows, ThatCallAServerMatchTheModelThroughNetworkOutages) {
  const http::Server server({}, answer_with_size);
  Totals totals;
  for_each_seed(
      60, [&](std::uint64_t seed) { simulate(seed, {.server = fmt::format("127.0.0.1:{}", server.port())}, totals); });
  EXPECT_GT(totals.refused_connections, 0U);
  fmt::print("compared {} flowfiles, through {} refused connections\n", totals.compared, totals.refused_connections);
}

}  // namespace
}  // namespace sluice::testing
