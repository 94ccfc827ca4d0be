// Changing the flow, and acting on its processors, while the engine runs.

#include <atomic>
#include <semaphore>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/step.hpp>
#include <sluice/storage/store/store.hpp>

#include "tests/actors/http/live_flow.hpp"
#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

std::string marking(std::string_view mark, std::string_view queue = "", std::string_view more = "") {
  return fmt::format(R"({{"parameters": {{"mark": "{}"}}, "processors": {{"in": {{"type": "Funnel"}},
      "mark": {{"type": "ReplaceText", "properties": {{"Replacement Strategy": "Append", "Replacement Value": "#{{mark}}",
                                                    "Evaluation Mode": "Entire text"}}}}{}}},
      "connections": [{{"from": "in", "on": "success", "to": "mark"{}}}]}})",
                     mark, more, queue);
}

Reloaded reload(SimulatedFlow& run, const std::string& json) {
  run.load(json);
  return run.engine().reload(run.flow);
}

TEST(Reload, RestartsOnlyWhatChangedAndKeepsQueuesCountsAndWhatWasStoppedByHand) {
  SimulatedFlow run(marking("1"));
  run.feed("in", {}, "a");
  run.engine().set_running("mark", false);
  run.feed("in", {}, "b");

  const Reloaded changed = reload(run, marking("2", "", R"(, "new": {"type": "Funnel"})"));
  EXPECT_THAT(changed.restarted, ElementsAre("mark"));
  EXPECT_THAT(changed.added, ElementsAre("new"));
  run.engine().settle();
  EXPECT_THAT(run.contents("mark.success"), ElementsAre("a1"));

  const Reloaded wider = reload(run, marking("2", R"(, "max_count": 5)"));
  EXPECT_THAT(wider.restarted, IsEmpty());
  EXPECT_THAT(wider.removed, ElementsAre("new"));
  run.engine().set_running("mark", true);
  run.engine().settle();
  EXPECT_THAT(run.contents("mark.success"), ElementsAre("a1", "b2"));
  EXPECT_EQ(run.engine().statistics().processors[1].taken.count, 2U);
  EXPECT_EQ(run.engine().statistics().restarts, 0U);
}

TEST(Reload, SortsAQueueAnewWhenItsPrioritizersChange) {
  SimulatedFlow run(marking("."));
  run.engine().set_running("mark", false);
  for (const char* priority : {"3", "1", "2"}) run.feed("in", {{"priority", priority}}, priority);
  reload(run, marking(".", R"(, "prioritizers": ["priority"])"));
  run.engine().set_running("mark", true);
  run.engine().settle();
  EXPECT_THAT(run.contents("mark.success"), ElementsAre("1.", "2.", "3."));
}

TEST(Reload, CarriesAQueueOverWhenAConnectionBesideItComesAndGoes) {
  const auto splitting = [](std::string_view beside) {
    return fmt::format(R"({{"processors": {{"end": {{"type": "Funnel", "disabled": true}},
        "split": {{"type": "SplitText", "properties": {{"Line Split Count": 1}}}}}},
        "connections": [{}{{"from": "split", "on": "splits", "to": "end"}}]}})",
                       beside);
  };
  SimulatedFlow run(splitting(""));
  run.feed("split", {}, "a\nb\n");
  reload(run, splitting(R"({"from": "split", "on": "original", "to": "end"},)"));
  EXPECT_EQ(run.engine().statistics().queues[1].queued.count, 2U);
  reload(run, splitting(""));
  run.engine().set_running("end", true);
  run.engine().settle();
  EXPECT_THAT(run.contents("end.success"), ElementsAre("a", "b"));
}

TEST(Reload, LeavesTheOldFlowRunningIfTheNewOneCannotStart) {
  SimulatedFlow run(marking("1"));
  run.engine();
  EXPECT_THAT(
      [&] {
        reload(run, marking("2", "", R"(, "get": {"type": "GetFile",
                           "properties": {"Input Directory": "/no/such/place"}})"));
      },
      ThrowsMessage<Error>(HasSubstr("/no/such/place")));
  run.load(marking("2"));
  run.flow.settings.threads = 7;
  EXPECT_THAT([&] { run.engine().reload(run.flow); }, ThrowsMessage<Error>(HasSubstr("restart Sluice")));
  run.feed("in", {}, "a");
  EXPECT_THAT(run.contents("mark.success"), ElementsAre("a1"));
}

TEST(Reload, TakesUpNewSettings) {
  SimulatedFlow run(marking("1"));
  run.feed("in", {}, "a");
  EXPECT_THAT(run.engine().troubles(), IsEmpty());
  run.flow.settings.disk = ByteSize{1};
  EXPECT_THAT(run.engine().reload(run.flow).restarted, ElementsAre("in", "mark"));
  run.feed("in", {}, "b");
  EXPECT_THAT(run.engine().troubles(), ElementsAre(HasSubstr("full")));
}

TEST(Repair, ThatCannotBeCommittedHasTheStoreOpenedAnew) {
  SimulatedFlow run(marking("."));
  run.feed("in", {}, "a");
  EXPECT_THROW(run.engine().store_to_repair()->commit({{"v", StoredValue{}}}), Error);
  run.engine().settle();
  run.feed("in", {}, "b");
  EXPECT_EQ(run.engine().statistics().restarts, 1U);
  EXPECT_THAT(run.contents("mark.success"), ElementsAre("a.", "b."));
}

TEST(RunOnce, LetsAStoppedProcessorTakeOneFlowFile) {
  SimulatedFlow run(marking("."));
  EXPECT_THAT([&] { run.engine().run_once("mark"); }, ThrowsMessage<Error>(HasSubstr("stop it first")));
  run.engine().set_running("mark", false);
  EXPECT_THAT([&] { run.engine().run_once("mark"); }, ThrowsMessage<Error>(HasSubstr("nothing is queued")));
  run.engine().send("in", {{{}, "a"}, {{}, "b"}, {{}, "c"}});
  run.engine().settle();
  for (int turn = 0; turn < 2; ++turn) {
    run.engine().run_once("mark");
    run.engine().settle();
  }
  EXPECT_THAT(run.contents("mark.success"), ElementsAre("a.", "b."));
}

TEST(History, ForgetsTrafficAfterFiveMinutesButKeepsItByTheMinute) {
  SimulatedFlow run(marking("."));
  run.feed("in", {}, "a");
  run.simulation.advance(4min);
  run.feed("in", {}, "bc");
  EXPECT_EQ(run.engine().statistics().processors[1].recent.in, (Load{2, 3}));
  run.simulation.advance(2min);
  run.feed("in", {}, "def");
  EXPECT_EQ(run.engine().statistics().processors[1].recent.out, (Load{2, 7}));
  std::vector<std::uint64_t> bytes;
  const TrafficHistory hour = run.engine().history("in -> mark", 1h).value_or(TrafficHistory{});
  for (const Traffic& step : hour.steps) {
    if (step.in.count > 0) bytes.push_back(step.in.bytes);
  }
  EXPECT_EQ(hour.steps.size(), 60U);
  EXPECT_THAT(bytes, ElementsAre(1, 2, 3));
}

TEST(Journal, GivesEachProcessorItsLevelAndKeepsWarningsWhateverThatIs) {
  SimulatedFlow run(R"({"processors": {
      "loud": {"type": "LogMessage", "log_level": "debug", "properties": {"Log Level": "debug", "Log message": "one"}},
      "mute": {"type": "LogMessage", "log_level": "off", "properties": {"Log Level": "warn", "Log message": "two"}}}})");
  run.feed("loud");
  run.feed("mute");
  EXPECT_THAT(run.log.str(), ::testing::AllOf(HasSubstr("loud: one"), ::testing::Not(HasSubstr("two"))));
  const std::vector<Bulletin> bulletins = run.engine().bulletins();
  ASSERT_EQ(bulletins.size(), 1U);
  EXPECT_EQ(bulletins[0].processor + ": " + bulletins[0].message, "mute: two");
}

/// A flow whose sink `slow` heeds nothing until it is let go.
class HungSink : public ::testing::Test {
 protected:
  struct Blocking final : Sink {
    explicit Blocking(HungSink& owner) : test(owner) {}
    Relationship process(FlowFile& /*flowfile*/, Step& /*step*/) const override {
      if (++test.calls == 1) test.gate.acquire();
      return {};
    }
    HungSink& test;
  };

  Flow flow(std::string_view mark, std::string_view slow = "") {
    Catalog catalog = Catalog::built_in();
    catalog.add({.type = "Blocking", .relationships = {{"success"}}, .create = [this](sluice::Setup&) {
                   return std::make_unique<Blocking>(*this);
                 }});
    return parse_flow(marking(mark, "", fmt::format(R"(, "slow": {{"type": "Blocking"{}}})", slow)),
                      {.catalog = &catalog, .allow_loose_ends = true});
  }

  HungSink() {
    engine.send("slow", {{}});
    EXPECT_TRUE(eventually([&] { return calls == 1; }));
  }
  ~HungSink() override { gate.release(); }

  ProcessorStatistics slow() const { return engine.statistics().processors[2]; }

  std::atomic<int> calls = 0;
  std::counting_semaphore<> gate{0};
  ScratchDirectory directory;
  Engine engine{flow("1"), {.data_directory = directory / "data"}};
};

TEST_F(HungSink, GoesOnWithItsCallThroughReloadsAndRepairs) {
  EXPECT_THAT(engine.reload(flow("2")).restarted, ElementsAre("mark"));
  engine.store_to_repair("mark");
  EXPECT_EQ(slow().tasks_at_work, 1U);
  EXPECT_FALSE(engine.settle(50ms));
  gate.release();
  engine.settle();
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(slow().taken.count, 1U);
  EXPECT_EQ(engine.statistics().remaining, 0U);
}

TEST_F(HungSink, CanBeTerminatedAndItsInputIsTakenExactlyOnceAfterwards) {
  engine.terminate("slow");
  engine.settle();
  EXPECT_FALSE(slow().is_running);
  EXPECT_EQ(engine.statistics().remaining, 1U);
  EXPECT_THAT(engine.reload(flow("1", R"(, "tasks": 2)")).restarted, ElementsAre("slow"));

  engine.set_running("slow", true);
  engine.settle();
  gate.release();
  engine.settle();
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(slow().taken.count, 1U);
  EXPECT_EQ(engine.statistics().remaining, 0U);
}

TEST_F(HungSink, RefusesNewSettingsUntilTheTaskThatWasLeftBehindEnds) {
  engine.terminate("slow");
  Flow changed = flow("2");
  changed.settings.memory = mebibytes(32);
  EXPECT_THAT([&] { engine.reload(changed); }, ThrowsMessage<Outage>(HasSubstr("terminated task")));
  engine.send("in", {{}});
  engine.settle();
  EXPECT_EQ(engine.statistics().processors[1].taken.count, 1U);

  gate.release();
  EXPECT_TRUE(eventually([&] {
    try {
      return engine.reload(changed).restarted.size() == 3;
    } catch (const Outage&) {
      return false;
    }
  }));
  EXPECT_THAT(engine.troubles(), IsEmpty());
}

std::string listening(std::uint16_t port, std::string_view path, std::string_view mark) {
  return marking(mark, "",
                 fmt::format(R"(, "listen": {{"type": "ListenHTTP",
      "properties": {{"Listening Port": {}, "Base Path": "{}"}}}})",
                             port, path));
}

TEST(Reload, KeepsTheConnectionsOfAListenerAndHandsItsPortToItsSuccessor) {
  LiveFlow live(listening(0, "a", "1"));
  const std::uint16_t port = live.port();
  const auto reload = [&](const std::string& json) {
    live.engine.reload(parse_flow(json, {.allow_loose_ends = true}));
  };
  Socket client(port);
  EXPECT_EQ(client.ask(post("x", "", "/a")).status, 200);
  reload(listening(0, "a", "2"));
  EXPECT_EQ(client.ask(post("y", "", "/a")).status, 200);

  const auto answers = [&](std::string_view path) {
    return eventually([&] {
      try {
        return Socket(port).ask(post("z", "", path)).status == 200;
      } catch (const std::system_error&) {
        return false;
      }
    });
  };
  reload(listening(port, "b", "2"));
  EXPECT_TRUE(answers("/b"));

  const LiveFlow other(listening(0, "c", "1"));
  EXPECT_THAT([&] { reload(listening(other.port(), "c", "2")); }, ThrowsMessage<Error>(HasSubstr("cannot listen")));
  EXPECT_TRUE(answers("/b"));
}

}  // namespace
}  // namespace sluice::testing
