// Order, expiry, retries and outages.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/scripted_flow.hpp"
#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

/// `a` feeds `b`, which is disabled, through a queue with these keys.
std::string queued(std::string_view keys, std::string_view settings = {}) {
  return fmt::format(R"({{"settings": {{{}}},
    "processors": {{"a": {{"type": "Funnel"}}, "b": {{"type": "Funnel", "disabled": true}}}},
    "connections": [{{"from": "a", "on": "success", "to": "b", "max_count": 0, {}}}]}})",
                     settings, keys);
}

std::vector<std::string> let_out(SimulatedFlow& run) {
  run.engine().set_running("b", true);
  run.engine().settle();
  return run.contents("b.success");
}

TEST(Queues, AnUrgentFlowFileOvertakesFortyThousandOnTheDiskEvenAfterARestart) {
  SimulatedFlow run(queued(R"("prioritizers": "priority")"));
  run.observes = false;
  run.engine().send("a", std::vector<Input>(40'000, {{{"priority", "9"}}}));
  run.feed("a", {{"priority", "1"}}, "urgent");
  run.crash();
  run.observes = true;
  run.flow.nodes[1].every = 1h;
  run.engine().set_running("b", true);
  run.simulation.advance(1s);
  EXPECT_THAT(run.contents("b.success"), ElementsAre("urgent"));
}

TEST(Queues, KeepTheOrderOfEachPrioritizerAtAnyDepth) {
  const std::map<std::string, std::string> orders{{R"("fifo")", "abcde"},
                                                  {R"("oldest")", "abcde"},
                                                  {R"("newest")", "edcba"},
                                                  {R"("priority")", "caebd"},
                                                  {R"(["priority", "newest"])", "ceabd"}};
  for (const auto& [prioritizers, order] : orders) {
    for (const char* settings : {"", R"("swap_threshold": 1)"}) {
      SimulatedFlow run(queued(R"("prioritizers": )" + prioritizers, settings));
      for (const auto& [content, priority] :
           std::map<std::string, std::string>{{"a", "10"}, {"b", "low"}, {"c", "9"}, {"d", ""}, {"e", "10"}}) {
        run.feed("a", priority.empty() ? AttributeMap{} : AttributeMap{{"priority", priority}}, content);
        run.simulation.advance(1s);
      }
      EXPECT_EQ(fmt::format("{}", fmt::join(let_out(run), "")), order) << prioritizers << settings;
    }
  }
}

TEST(Queues, SortSiblingsByPrioritiesOfTheirOwn) {
  SimulatedFlow run(R"json({"processors": {
    "lines": {"type": "SplitText", "properties": {"Line Split Count": 1}, "terminate": ["original"]},
    "a": {"type": "ExtractText", "properties": {"priority": "([0-9]+)"}},
    "b": {"type": "Funnel", "disabled": true}}, "connections": [
    {"from": "lines", "on": "splits", "to": "a"},
    {"from": "a", "on": "matched", "to": "b", "prioritizers": "priority"}]})json");
  run.feed("lines", {}, "3a\n1b\n2c\n1d\n");
  EXPECT_THAT(let_out(run), ElementsAre("1b", "1d", "2c", "3a"));
}

TEST(Queues, AreSortedAnewWhenTheFlowChangesTheirPrioritizers) {
  SimulatedFlow run(queued(""));
  for (const char* priority : {"2", "3", "1"}) run.feed("a", {{"priority", priority}}, priority);
  run.stop();
  run.load(queued(R"("prioritizers": "priority")"));
  EXPECT_THAT(let_out(run), ElementsAre("1", "2", "3"));
}

TEST(Queues, DropWhatHasExpiredAndSaySo) {
  SimulatedFlow run(queued(R"("expire_after": "10 min")"));
  run.feed("a", {}, "old");
  run.simulation.advance(6min);
  run.feed("a", {}, "young");
  run.simulation.advance(6min);
  EXPECT_EQ(run.engine().statistics().expired, 1U);
  EXPECT_THAT(run.log.str(), HasSubstr("1 expired in queue a -> b"));
  EXPECT_THAT(let_out(run), ElementsAre("young"));
}

TEST(Retries, BackOffAndThenLetTheFlowFileTakeTheRelationship) {
  SimulatedFlow run;
  std::vector<TimePoint> tries;
  run.flow = scripted_flow(R"({"processors": {"p": {"type": "Scripted",
                               "retry": {"on": "success", "attempts": 3, "backoff": "1 min", "max_backoff": "3 min"}}}})",
                           [&](FlowFile& flowfile, Step& step) {
                             tries.push_back(step.environment().now());
                             flowfile.set("marks", flowfile.get("marks").text() + "x");
                           });
  run.feed("p");
  ASSERT_THAT(tries, SizeIs(4));
  EXPECT_THAT((std::vector{tries[1] - tries[0], tries[2] - tries[1], tries[3] - tries[2]}),
              ElementsAre(1min, 2min, 3min));
  ASSERT_THAT(run.passed["p.success"], SizeIs(1));
  EXPECT_EQ(run.passed["p.success"][0].attributes.at("marks"), "x");
}

TEST(Retries, WaitAsLongAsTheProcessorsOwnPenalty) {
  SimulatedFlow run;
  std::vector<TimePoint> tries;
  run.flow = scripted_flow(R"({"processors": {"p": {"type": "Scripted", "retry": {"on": "success", "attempts": 1}}}})",
                           [&](FlowFile&, Step& step) {
                             tries.push_back(step.environment().now());
                             step.penalize({}, 1h);
                           });
  run.feed("p");
  ASSERT_THAT(tries, SizeIs(2));
  EXPECT_EQ(tries[1] - tries[0], 1h);
}

TEST(Retries, APoisonFlowFileIsSetAsideWhileTheTenBehindItPass) {
  SimulatedFlow run;
  std::string calls;
  run.flow = scripted_flow(R"({"processors": {"p": {"type": "Scripted"}}})", [&](FlowFile& flowfile, Step&) {
    calls += flowfile.content().text();
    if (calls.back() == 'P') throw Error("poison");
  });
  std::vector<Input> inputs(11, {{}, "."});
  inputs[0].content = "P";
  run.engine().send("p", inputs);
  run.engine().settle();
  EXPECT_EQ(calls, "P..........PP");
  EXPECT_THAT(run.engine().dead_letters(), SizeIs(1));
}

TEST(Retries, AFailureIntoALoopIsPenalized) {
  SimulatedFlow run(R"({"processors": {
      "p": {"type": "Notify", "penalty": "1 min", "properties": {"Release Signal Identifier": "${none}"}}},
    "connections": [{"from": "p", "on": "failure", "to": "p"}]})");
  run.engine().send("p", {{}});
  run.simulation.advance(150s);
  EXPECT_THAT(run.passed["p.failure"], SizeIs(3));
}

TEST(Outages, HoldUpOnlyTheirOwnBranchAndMakeNoDeadLetters) {
  SimulatedFlow run;
  bool is_down = true;
  run.flow = scripted_flow(
      R"({"processors": {"fork": {"type": "Funnel"}, "down": {"type": "Scripted"}, "up": {"type": "Funnel"}},
      "connections": [{"from": "fork", "on": "success", "to": "down", "max_count": 2},
                      {"from": "fork", "on": "success", "to": "up", "max_count": 2}]})",
      [&](FlowFile&, Step&) {
        if (is_down) throw Outage("no route to the database");
      });
  run.engine().send("fork", std::vector<Input>(50));
  run.simulation.advance(8h);
  EXPECT_THAT(run.passed["up.success"], SizeIs(50));
  EXPECT_THAT(run.passed["down.success"], IsEmpty());

  is_down = false;
  run.simulation.advance(1min);
  EXPECT_THAT(run.passed["down.success"], SizeIs(50));
  EXPECT_THAT(run.engine().dead_letters(), IsEmpty());
}

TEST(Restarts, ACrashedActorComesBackAndNothingIsLostOrDoubled) {
  SimulatedFlow run(queued(""));
  run.feed("a", {}, "before");
  run.engine().set_running("a", false);
  run.feed("a", {}, "during");
  run.stop();

  // The observer runs inside the committer, so what it throws ends that actor.
  bool has_crashed = false;
  std::vector<std::string> out;
  Engine engine(run.flow, {.data_directory = run.directory / "data",
                           .simulation = &run.simulation,
                           .observer = [&](const Passage& passage) {
                             if (!std::exchange(has_crashed, true)) throw std::logic_error("a bug");
                             if (passage.processor != "b") return;
                             for (const FlowFile& flowfile : passage.batch.flowfiles())
                               out.push_back(flowfile.content().text());
                           }});
  engine.settle();
  EXPECT_EQ(engine.statistics().restarts, 1U);
  engine.set_running("b", true);
  engine.settle();
  EXPECT_THAT(out, ElementsAre("before", "during"));
}

TEST(Signals, ThatNoOneClaimsExpireVisiblyButGatesDoNot) {
  SimulatedFlow run(R"({"processors": {
    "notify": {"type": "Notify", "properties": {"Release Signal Identifier": "${id}"}},
    "wait": {"type": "Wait", "properties": {"Release Signal Identifier": "${id}"}},
    "gate": {"type": "Wait", "properties": {"Release Signal Identifier": "open", "Releasable FlowFile Count": 0}}}})");
  run.feed("notify", {{"id", "forgotten"}});
  run.feed("notify", {{"id", "open"}});
  run.simulation.advance(std::chrono::days(8));
  EXPECT_THAT(run.log.str(), HasSubstr("forgotten"));

  run.feed("wait", {{"id", "forgotten"}});
  run.feed("gate");
  EXPECT_THAT(run.passed["wait.success"], IsEmpty());
  EXPECT_THAT(run.passed["gate.success"], SizeIs(1));
}

}  // namespace
}  // namespace sluice::testing
