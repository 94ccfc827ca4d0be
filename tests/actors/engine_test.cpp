#include <set>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/step.hpp>

#include "tests/support/main_job.hpp"
#include "tests/support/scripted_flow.hpp"
#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr std::string_view split_then_script = R"({"processors": {
  "split": {"type": "SplitText", "properties": {"Line Split Count": 1}}, "p": {"type": "Scripted"}},
  "connections": [{"from": "split", "on": "splits", "to": "p"}]})";

TEST(Engine, MakesADeadLetterOfThePoisonedFlowFileAloneAndUndoesWhatWasDoneForIt) {
  SimulatedFlow run;
  run.flow = scripted_flow(split_then_script, [](FlowFile& flowfile, Step& step) {
    const std::string text = flowfile.content().text();
    const std::string seen = step.state().get("seen").value_or(StoredValue{}).bytes + text;
    step.state().put("seen", {seen});
    step.send(step.clone(flowfile), {});
    flowfile.set_content(step.store(seen));
    if (text == "b") throw Error("b is poison");
  });
  run.feed("split", {}, "a\nb\nc\n");
  EXPECT_THAT(run.contents("p.success"), ElementsAre("a", "a", "c", "ac"));
  EXPECT_THAT(run.log.str(), HasSubstr("b is poison"));

  run.crash();
  const std::vector<DeadLetter> dead = run.engine().dead_letters();
  ASSERT_THAT(dead, SizeIs(1));
  EXPECT_EQ(dead[0].processor, "p");
  EXPECT_EQ(dead[0].reason, "b is poison");
  EXPECT_EQ(dead[0].flowfile.content().text(), "b");
}

TEST(Engine, KeepsTheQueueThroughAnOutageAndResumesUnaided) {
  SimulatedFlow run;
  bool is_down = true;
  run.flow = scripted_flow(split_then_script, [&](FlowFile& flowfile, Step&) {
    if (flowfile.content().text() == "b" && is_down) throw Outage("the line is down");
  });
  run.feed("split", {}, "a\nb\nc\n");
  run.simulation.advance(8h);
  EXPECT_THAT(run.contents("p.success"), ElementsAre("a"));
  EXPECT_EQ(run.engine().statistics().processors[1].outage, "the line is down");

  is_down = false;
  run.simulation.advance(11s);
  EXPECT_THAT(run.contents("p.success"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(run.engine().statistics().processors[1].outage, IsEmpty());
  EXPECT_THAT(run.engine().dead_letters(), IsEmpty());
}

TEST(Engine, CallsAProcessorOnceForSiblingsThatItCannotTellApart) {
  for (const auto& [attribute, expected_calls] : {std::pair{"filename", 1}, {"fragment.index", 100}, {"uuid", 100}}) {
    SimulatedFlow run;
    int calls = 0;
    run.flow = scripted_flow(split_then_script, [&, name = attribute](FlowFile& flowfile, Step& step) {
      ++calls;
      step.send(step.clone(flowfile), {});
      flowfile.set("copy", flowfile.get(name).text());
    });
    run.feed("split", {}, numbered_lines(100));
    EXPECT_EQ(calls, expected_calls) << attribute;

    std::set<std::string> uuids;
    for (const Input& flowfile : run.passed["p.success"]) {
      uuids.insert(flowfile.attributes.at("uuid"));
      if (flowfile.attributes.contains("copy")) {
        EXPECT_EQ(flowfile.attributes.at("copy"), flowfile.attributes.at(attribute));
      }
    }
    EXPECT_THAT(uuids, SizeIs(200));
  }
}

TEST(Engine, GivesEachFurtherConnectionClonesWithTheirOwnUuids) {
  SimulatedFlow run(R"({"processors": {"a": {"type": "Funnel"}, "b": {"type": "Funnel"}, "c": {"type": "Funnel"}},
    "connections": [{"from": "a", "on": "success", "to": "b"}, {"from": "a", "on": "success", "to": "c"}]})");
  run.feed("a", {}, "text");
  AttributeMap original = run.passed["b.success"].at(0).attributes;
  AttributeMap clone = run.passed["c.success"].at(0).attributes;
  EXPECT_NE(original.extract("uuid").mapped(), clone.extract("uuid").mapped());
  EXPECT_EQ(original, clone);
  EXPECT_THAT(run.contents("c.success"), ElementsAre("text"));
}

TEST(Engine, DrainsACycleWhoseQueuesAreAllFull) {
  SimulatedFlow run(R"({"processors": {
    "split": {"type": "SplitText", "properties": {"Line Split Count": 1}},
    "count": {"type": "UpdateAttribute", "properties": {"laps": "${laps:replaceNull(0):plus(1)}"}},
    "check": {"type": "RouteOnAttribute", "properties": {"again": "${laps:lt(30)}"}}},
    "connections": [{"from": "split", "on": "splits", "to": "count", "max_count": 2},
                    {"from": "count", "on": "success", "to": "check", "max_count": 2},
                    {"from": "check", "on": "again", "to": "count", "max_count": 2}]})");
  run.feed("split", {}, numbered_lines(50));
  EXPECT_THAT(run.passed["check.unmatched"], SizeIs(50));
  EXPECT_THAT(run.passed["count.success"], SizeIs(50 * 30));
}

TEST(Engine, KeepsAQueuesOrderOnDiskAndThroughARestart) {
  SimulatedFlow run(R"({"settings": {"memory": "1 MB"}, "processors": {
    "split": {"type": "SplitText", "properties": {"Line Split Count": 1}}, "end": {"type": "Funnel", "disabled": true}},
    "connections": [{"from": "split", "on": "splits", "to": "end", "max_count": 0}]})");
  const std::string text = numbered_lines(40'000);
  run.feed("split", {}, text.substr(0, text.size() / 2));
  run.crash();
  run.engine().send("split", {{{}, text.substr(text.size() / 2)}});
  run.engine().set_running("end", true);
  run.engine().settle();

  std::string joined;
  for (const std::string& line : run.contents("end.success")) joined += line + "\n";
  EXPECT_TRUE(joined == text);
}

TEST(Engine, KeepsFlowFilesWhoseQueueHasGoneFromTheFlow) {
  const std::string connected = R"({"processors": {"a": {"type": "Funnel"}, "b": {"type": "Funnel", "disabled": true}},
                                    "connections": [{"from": "a", "on": "success", "to": "b"}]})";
  SimulatedFlow run(connected);
  run.feed("a", {}, "precious");
  run.stop();

  run.load(R"({"processors": {"a": {"type": "Funnel"}}})");
  run.engine().settle();
  run.engine().free_space();
  EXPECT_EQ(run.engine().statistics().remaining, 1U);
  EXPECT_THAT(run.log.str(), HasSubstr("in queue a -> b"));
  run.stop();

  run.load(connected);
  run.engine().set_running("b", true);
  run.engine().settle();
  EXPECT_THAT(run.contents("b.success"), ElementsAre("precious"));
}

TEST(Engine, TakesOneFlowFileAtEachTurnOfASchedule) {
  SimulatedFlow run(R"({"processors": {"p": {"type": "Funnel", "every": "1 min"}}})");
  run.engine().send("p", {{}, {}, {}, {}});
  run.simulation.advance(90s);
  EXPECT_THAT(run.passed["p.success"], SizeIs(2));
  run.engine().settle();
  EXPECT_THAT(run.passed["p.success"], SizeIs(4));
}

TEST(Engine, HasNoTimerOnceItIsIdle) {
  SimulatedFlow run(R"({"processors": {"p": {"type": "Funnel"}}})");
  run.feed("p");
  run.simulation.advance(1s);
  EXPECT_FALSE(run.simulation.fire_timer());
}

TEST(Engine, MakesADeadLetterOfAFlowFileWhoseContentWasTruncated) {
  SimulatedFlow run(
      R"({"processors": {"p": {"type": "SplitText", "disabled": true, "properties": {"Line Split Count": 1}}}})");
  run.feed("p", {}, "a\nb\n");
  run.stop();
  std::filesystem::resize_file(*std::filesystem::directory_iterator(run.directory / "data/content"), 2);

  Engine engine(run.flow, {.data_directory = run.directory / "data"});
  engine.set_running("p", true);
  engine.settle();
  ASSERT_THAT(engine.dead_letters(), SizeIs(1));
  EXPECT_THAT(engine.dead_letters()[0].reason, HasSubstr("truncated"));
}

}  // namespace
}  // namespace sluice::testing
