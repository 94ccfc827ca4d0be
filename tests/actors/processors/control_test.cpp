#include <gmock/gmock.h>

#include <sluice/flows/sdk/counters.hpp>
#include <sluice/storage/store/shared_state.hpp>
#include <sluice/storage/store/staged_table.hpp>

#include "tests/support/process.hpp"
#include "tests/support/simulated_flow.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using testing::SimulatedFlow;

std::string lone(const std::string& type, const std::string& properties) {
  return R"({"processors": {"p": {"type": ")" + type + R"(", "properties": {)" + properties + "}}}}";
}

std::vector<Input> numbered(int count, const AttributeMap& attributes = {}) {
  std::vector<Input> inputs;
  inputs.reserve(count);
  for (int number = 0; number < count; ++number) inputs.push_back({attributes, std::to_string(number)});
  return inputs;
}

/// Stops the engine.
template <class Look>
auto look_at_shared_state(SimulatedFlow& flow, Look look) {
  flow.stop();
  FileSystem files;
  const store::Store store(flow.directory / "data", files);
  store::SharedState state(store);
  return look(state);
}

/// How many of 12 flowfiles go to each of two queues that no one reads, and to a third that has no limit.
std::vector<std::size_t> distributed(const std::string& strategy) {
  SimulatedFlow flow(R"({"processors": {
      "p": {"type": "DistributeLoad", "properties": {"Number of Relationships": 3, "Distribution Strategy": ")" +
                     strategy + R"("}},
      "a": {"type": "Funnel", "disabled": true}, "b": {"type": "Funnel", "disabled": true}},
    "connections": [{"from": "p", "on": "1", "to": "a", "max_count": 2},
                    {"from": "p", "on": "2", "to": "b", "max_count": 6}]})");
  flow.engine().send("p", numbered(12));
  flow.engine().settle();
  return {flow.passed["p.1"].size(), flow.passed["p.2"].size(), flow.passed["p.3"].size()};
}

TEST(DistributeLoad, RoundRobinWaitsForAFullQueue) { EXPECT_THAT(distributed("round robin"), ElementsAre(2, 1, 1)); }
TEST(DistributeLoad, NextAvailablePassesOverIt) { EXPECT_THAT(distributed("next available"), ElementsAre(2, 5, 5)); }
TEST(DistributeLoad, OverflowFillsEachInTurn) { EXPECT_THAT(distributed("overflow"), ElementsAre(2, 6, 4)); }

TEST(ControlRate, HoldsItsRateThroughACrash) {
  SimulatedFlow flow(lone("ControlRate", R"("Rate Control Criteria": "flowfile count", "Maximum Rate": 2)"));
  flow.engine().send("p", numbered(5));
  flow.simulation.advance(30s);
  EXPECT_THAT(flow.contents("p.success"), ElementsAre("0", "1"));
  flow.crash();
  flow.engine();
  flow.simulation.advance(29s);
  EXPECT_EQ(flow.passed["p.success"].size(), 2U);
  flow.simulation.advance(2s);
  EXPECT_THAT(flow.contents("p.success"), ElementsAre("0", "1", "2", "3"));
}

TEST(ControlRate, KeepsTheAverageWhateverTheSizes) {
  for (const std::size_t size : {3, 10, 35}) {
    SimulatedFlow flow(lone("ControlRate", R"("Maximum Rate": "10 B", "Time Duration": "1 sec")"));
    flow.engine().send("p", std::vector<Input>(100, {{}, std::string(size, 'x')}));
    flow.simulation.advance(20500ms);
    EXPECT_EQ(flow.passed["p.success"].size(), (210 + size - 1) / size) << size;
  }
}

TEST(ControlRate, AHeldGroupKeepsItsOrderAndLetsOthersPass) {
  SimulatedFlow flow(lone(
      "ControlRate", R"("Rate Control Criteria": "flowfile count", "Maximum Rate": 1, "Grouping Attribute": "g")"));
  flow.engine().send("p", numbered(4, {{"g", "busy"}}));
  flow.engine().send("p", {{{{"g", "calm"}}, "calm"}});
  flow.simulation.advance(1s);
  EXPECT_THAT(flow.contents("p.success"), ElementsAre("0", "calm"));
  flow.simulation.advance(2min);
  EXPECT_THAT(flow.contents("p.success"), ElementsAre("0", "calm", "1", "2"));
}

TEST(RetryFlowFile, PenalizesEachRetryAndKnowsItsOwnCountAfterARestart) {
  SimulatedFlow flow(R"({"processors": {"p": {"type": "RetryFlowFile"}},
                         "connections": [{"from": "p", "on": "retry", "to": "p"}]})");
  flow.engine().send("p", numbered(1));
  flow.simulation.advance(31s);
  EXPECT_EQ(flow.passed["p.retry"].size(), 2U);
  flow.crash();
  flow.engine();
  flow.simulation.advance(60s);
  EXPECT_EQ(flow.passed["p.retry"].size(), 3U);
  EXPECT_EQ(flow.passed["p.retries_exceeded"].size(), 1U);
}

TEST(MonitorActivity, ASilenceLastsThroughARestartUnlessThatResetsIt) {
  for (const bool resets : {false, true}) {
    SimulatedFlow flow(lone("MonitorActivity", fmt::format(R"("Reset State on Restart": {}, {})", resets, R"(
        "Inactivity Message": "gone", "Activity Restored Message": "${k} after ${inactivityDurationMillis}",
        "Copy Attributes": true)")));
    flow.engine();
    flow.simulation.advance(6min);
    flow.crash();
    flow.feed("p", {{"k", "back"}});
    flow.feed("p");
    EXPECT_THAT(flow.contents("p.inactive"), ElementsAre("gone"));
    ASSERT_EQ(flow.passed["p.activity.restored"].size(), resets ? 0U : 1U);
    if (resets) continue;
    EXPECT_THAT(flow.contents("p.activity.restored")[0], ::testing::StartsWith("back after 360"));
  }
}

TEST(DetectDuplicate, ForgetsWhatHasAgedOffAndDoesNotLetItPileUp) {
  SimulatedFlow flow(lone("DetectDuplicate", R"("Cache Entry Identifier": "${k}", "Age Off Duration": "1 min")"));
  for (int round = 0; round < 20; ++round) {
    std::vector<Input> inputs{{{{"k", "recurring"}}}, {{{"k", "recurring"}}}};
    for (int number = 0; number < 50; ++number) inputs.push_back({{{"k", std::to_string(round * 50 + number)}}});
    flow.engine().send("p", inputs);
    flow.simulation.advance(61s);
  }
  EXPECT_EQ(flow.passed["p.duplicate"].size(), 20U);
  const int records = look_at_shared_state(flow, [](store::SharedState& state) {
    int count = 0;
    state.for_each({}, [&](std::string_view, std::string_view) { return ++count > 0; });
    return count;
  });
  EXPECT_GE(records, 51);
  EXPECT_LT(records, 100);
}

constexpr const char* counting_duplicates = R"({"processors": {
    "in": {"type": "Funnel"},
    "left": {"type": "DetectDuplicate", "properties": {"Cache Entry Identifier": "${k}"}},
    "right": {"type": "DetectDuplicate", "properties": {"Cache Entry Identifier": "${k}"}},
    "new": {"type": "UpdateCounter", "properties": {"Counter Name": "new"}},
    "old": {"type": "UpdateCounter", "properties": {"Counter Name": "old"}}},
  "connections": [
    {"from": "in", "on": "success", "to": "left", "max_count": 2}, {"from": "in", "on": "success", "to": "right"},
    {"from": "left", "on": "non-duplicate", "to": "new"}, {"from": "left", "on": "duplicate", "to": "old"},
    {"from": "right", "on": "non-duplicate", "to": "new"}, {"from": "right", "on": "duplicate", "to": "old"}]})";

TEST(SharedState, EachFlowFileIsRememberedAndCountedOnceWhereverTheEngineCrashes) {
  bool ran_to_the_end = false;
  for (int steps = 0; !ran_to_the_end; steps += 3) {
    SimulatedFlow flow(counting_duplicates, steps);
    flow.engine().set_running("in", false);
    flow.engine().send("in", {{{{"k", "a"}}}, {{{"k", "b"}}}, {{{"k", "a"}}}, {{{"k", "c"}}}});
    flow.engine().settle();
    flow.engine().set_running("in", true);
    for (int step = 0; step < steps && !ran_to_the_end; ++step) {
      ran_to_the_end = !flow.simulation.step() && !flow.simulation.fire_timer();
    }
    flow.crash();
    flow.engine().settle();
    const std::map<std::string, std::int64_t> expected{{"new", 3}, {"old", 5}};
    ASSERT_EQ(look_at_shared_state(flow, read_counters), expected) << steps;
  }
}

TEST(Counters, TheCommandShowsTheSumsOfAllRuns) {
  SimulatedFlow flow(lone("UpdateCounter", R"("Counter Name": "${name}", "Delta": "${delta}")"));
  flow.feed("p", {{"name", "b"}, {"delta", "2"}});
  flow.stop();
  flow.feed("p", {{"name", "b"}, {"delta", "3"}});
  flow.feed("p", {{"name", "a\"\n"}, {"delta", "-1"}});
  const std::string data = flow.directory / "data";
  EXPECT_EQ(testing::run_sluice({"counters", "--data", data, "--json"}).out, "{\"a\\\"\\n\": -1, \"b\": 5}\n");
  EXPECT_THAT(testing::run_sluice({"counters", "--data", data}).out, ::testing::ContainsRegex("b +5"));
  EXPECT_EQ(testing::run_sluice({"counters", "--data", data + "/none"}).exit_code, 2);
}

}  // namespace
}  // namespace sluice
