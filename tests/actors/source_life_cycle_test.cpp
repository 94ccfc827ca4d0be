#include <latch>

#include <gmock/gmock.h>

#include "tests/actors/scripted_source.hpp"
#include "tests/support/simulated_flow.hpp"
#include "tests/support/small_disk.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using When = Source::Next::When;

/// Each test runs with several orders of the actors.
class SourceLifeCycle : public ::testing::TestWithParam<std::uint64_t> {
 protected:
  Engine& start(std::string_view keys = "", std::string_view settings = "") {
    run.flow = source.flow(keys, settings);
    return run.engine();
  }

  /// Each poll sends one flowfile and acknowledges it.
  void acknowledge_each_poll(Source::Next next = {When::drained, 1h}) {
    source.poll = [this, next](Step& step, int client) {
      ScriptedSource::send(step);
      step.after_commit([this, client] { source.note("acknowledge", client); });
      return next;
    };
  }

  void fill_all_room() {
    source.poll = [](Step& step, int /*client*/) {
      ScriptedSource::send(step, step.room());
      return Source::Next{When::drained, 1min};
    };
  }

  void step_until(const std::string& event) {
    while (source.count(event) == 0) ASSERT_TRUE(run.simulation.step()) << event;
  }

  std::vector<std::string> settled_events() {
    run.engine().settle();
    return source.take_events();
  }

  std::string outage() { return run.engine().statistics().processors[0].outage; }

  SourceLifeCycle() { run.sources = Sources::run; }

  ScriptedSource source;
  SimulatedFlow run{{}, GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Seeds, SourceLifeCycle, ::testing::Values(1, 2, 3));

TEST_P(SourceLifeCycle, StopsAtTheEndOfASinglePassAfterItsAcknowledgements) {
  run.sources = Sources::single_pass;
  acknowledge_each_poll();
  start();
  EXPECT_THAT(settled_events(), ElementsAre("start 1", "poll 1", "acknowledge 1", "stop 1"));
  run.stop();
  EXPECT_THAT(source.take_events(), IsEmpty());
}

TEST_P(SourceLifeCycle, StopsWithTheEngineAfterItsAcknowledgements) {
  acknowledge_each_poll();
  start();
  step_until("poll 1");
  run.engine().stop();
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "poll 1", "acknowledge 1", "stop 1"));
}

TEST_P(SourceLifeCycle, StopsAndStartsWhenTheUserSaysSo) {
  acknowledge_each_poll({When::drained, 1min});
  start();
  step_until("poll 1");
  run.engine().set_running("consume", false);
  EXPECT_THAT(settled_events(), ElementsAre("start 1", "poll 1", "acknowledge 1", "stop 1"));
  run.engine().run_once("consume");
  EXPECT_THAT(settled_events(), ElementsAre("start 1", "poll 1", "acknowledge 1", "stop 1"));
  run.engine().set_running("consume", true);
  run.simulation.advance(90s);
  EXPECT_THAT(settled_events(), ElementsAre("start 1", "poll 1", "acknowledge 1"));
  run.engine().terminate("consume");
  EXPECT_THAT(settled_events(), ElementsAre("stop 1"));
}

TEST_P(SourceLifeCycle, GetsThePollThatItAskedForBeforeItStops) {
  source.poll = [&](Step& /*step*/, int /*client*/) {
    return Source::Next{source.count("poll 1") == 1 ? When::committed : When::drained, {}};
  };
  start(R"(, "every": "1 h")");
  step_until("poll 1");
  run.engine().stop();
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "poll 1", "poll 1", "stop 1"));
}

TEST_P(SourceLifeCycle, AReloadStopsItOnlyIfItChanges) {
  acknowledge_each_poll();
  start().settle();
  source.take_events();
  run.engine().reload(source.flow());
  EXPECT_THAT(settled_events(), IsEmpty());
  run.engine().reload(source.flow(R"(, "penalty": "1 sec")"));
  EXPECT_THAT(settled_events(), ElementsAre("stop 1", "start 2", "poll 2", "acknowledge 2"));
}

TEST_P(SourceLifeCycle, IsNotStartedWhileItIsDisabledOrSourcesAreOff) {
  start(R"(, "disabled": true)").settle();
  run.stop();
  run.sources = Sources::off;
  start().settle();
  EXPECT_THAT(source.take_events(), IsEmpty());
  run.engine().set_running("consume", false);
  run.engine().run_once("consume");
  EXPECT_THAT(settled_events(), ElementsAre("start 1", "poll 1", "stop 1"));
}

TEST_P(SourceLifeCycle, PausesWhileItsQueueIsFullAndRepeatsThePauseOnTime) {
  fill_all_room();
  source.pause_repeat = 3s;
  start().set_running("end", false);
  run.simulation.advance(10s);
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "poll 1", "pause 1", "pause 1", "pause 1", "pause 1"));
  run.engine().set_running("end", true);
  run.simulation.advance(10s);
  EXPECT_THAT(source.take_events(), ElementsAre("resume 1"));
}

TEST_P(SourceLifeCycle, PausesOnceUnlessItAsksForMoreAndCanBeStoppedMeanwhile) {
  fill_all_room();
  start().set_running("end", false);
  run.simulation.advance(1h);
  run.engine().stop();
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "poll 1", "pause 1", "stop 1"));
}

TEST_P(SourceLifeCycle, PausesWhileTheDiskBudgetIsSpent) {
  source.poll = [&](Step& step, int /*client*/) {
    ScriptedSource::send(step, 1, std::string(2'000'000, 'x'));
    return Source::Next{When::drained, 1min};
  };
  start("", R"("disk": "1 MB")").set_running("end", false);
  run.simulation.advance(2min);
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "poll 1", "pause 1"));
  source.poll = ScriptedSource().poll;
  run.engine().set_running("end", true);
  run.simulation.advance(10s);
  EXPECT_THAT(source.take_events(), ElementsAre("resume 1", "poll 1"));
}

TEST_P(SourceLifeCycle, AFailedPollIsGivenBackAndItsProcessorStoppedAfterEarlierAcknowledgements) {
  source.poll = [&](Step& step, int client) {
    if (client == 2) return Source::Next{When::drained, 1h};
    ScriptedSource::send(step);
    step.after_commit([this] { source.note("acknowledge", 1); });
    step.on_abort([this] { source.note("give back", 1); });
    if (source.count("poll 1") == 2) throw 42;
    return Source::Next{When::continuing};
  };
  start();
  run.simulation.advance(1s);
  EXPECT_EQ(source.count("acknowledge 1"), 1U);
  EXPECT_EQ(source.count("give back 1"), 1U);
  const std::vector<std::string> events = source.take_events();
  ASSERT_THAT(events, SizeIs(8));
  EXPECT_THAT(std::span(events).last(3), ElementsAre("stop 1", "start 2", "poll 2"));
  EXPECT_THAT(run.passed["end.success"], SizeIs(1));
  EXPECT_EQ(run.engine().statistics().restarts, 0U);
}

TEST_P(SourceLifeCycle, APollWhoseContentCannotBeWrittenIsGivenBack) {
  SmallDisk disk(run.simulation.environment(), run.directory.path(), gibibytes(100).bytes);
  bool fails = false;
  disk.before = [&](std::string_view operation, const std::string& path) {
    if (operation == "write" && std::exchange(fails, false)) throw FileError("write", path, EIO);
  };
  run.environment = &disk;
  source.poll = [&](Step& step, int client) {
    ScriptedSource::send(step, 1, std::string(20'000, 'x'));
    step.on_abort([this, client] { source.note("give back", client); });
    fails = client == 1;
    return Source::Next{When::drained, 1h};
  };
  start();
  run.simulation.advance(1s);
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "poll 1", "give back 1", "stop 1", "start 2", "poll 2"));
  EXPECT_THAT(run.passed["end.success"], SizeIs(1));
  run.stop();
}

TEST_P(SourceLifeCycle, OneThatSurvivesErrorsKeepsItsClientAndWhatStartStored) {
  source.survives_errors = true;
  source.failing = {"start 1"};
  source.start = [](Step& step) { step.state().put("id", {"mine"}); };
  source.poll = [&](Step& step, int /*client*/) {
    ScriptedSource::send(step, 1, step.state().get("id").value().bytes);
    step.state().put("id", {"spoilt"});
    if (source.count("poll 1") < 3) throw Outage("the broker is away");
    return Source::Next{When::drained, 1h};
  };
  start();
  run.simulation.advance(50ms);
  EXPECT_EQ(outage(), "start 1 failed");
  run.simulation.advance(600ms);  // the back-off has doubled twice
  EXPECT_EQ(outage(), "the broker is away");
  run.simulation.advance(100ms);
  EXPECT_EQ(outage(), "");
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "start 1", "poll 1", "poll 1", "poll 1"));
  EXPECT_THAT(run.contents("end.success"), ElementsAre("mine"));
}

TEST_P(SourceLifeCycle, AFailedStartIsAnOutageAndNeedsNoStop) {
  source.failing = {"start 1"};
  start();
  run.simulation.advance(1s);
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "start 2", "poll 2"));
  EXPECT_THAT(run.log.str(), HasSubstr("consume: cannot work, and will keep trying: start 1 failed"));
}

TEST_P(SourceLifeCycle, AFailedPauseIsAnOutageAndAFailedStopIsLogged) {
  fill_all_room();
  source.failing = {"pause 1", "stop 1"};
  start().set_running("end", false);
  run.simulation.advance(10s);
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "poll 1", "pause 1", "stop 1"));
  EXPECT_EQ(outage(), "pause 1 failed");
  EXPECT_THAT(run.log.str(), HasSubstr("consume: did not stop cleanly: stop 1 failed"));
  run.engine().set_running("end", true);
  run.simulation.advance(1s);
  EXPECT_THAT(source.take_events(), Contains("poll 2"));
  EXPECT_EQ(outage(), "");
}

TEST_P(SourceLifeCycle, AFailedAcknowledgementIsLoggedWithItsSecretsMasked) {
  source.poll = [](Step& step, int /*client*/) {
    step.after_commit([] { throw std::runtime_error("cannot reach amqp://me:hunter22@broker"); });
    return Source::Next{When::drained, 1h};
  };
  start().settle();
  EXPECT_THAT(run.log.str(), HasSubstr("consume: cannot reach amqp://"));
  EXPECT_THAT(run.log.str(), ::testing::Not(HasSubstr("hunter22")));
}

TEST_P(SourceLifeCycle, IsOnlyDestroyedWhenTheEngineIsAbandoned) {
  acknowledge_each_poll();
  start();
  step_until("poll 1");
  run.crash();
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "poll 1"));
}

TEST_P(SourceLifeCycle, HasOneTaskUnlessItRunsInParallel) {
  EXPECT_EQ(source.flow(R"(, "tasks": 3)").nodes[0].tasks, 1U);
}

TEST_P(SourceLifeCycle, ParallelTasksShareTheRoomAndAllPauseAndStop) {
  source.runs_in_parallel = true;
  source.poll = [](Step& step, int /*client*/) {
    ScriptedSource::send(step, step.room());
    return Source::Next{When::continuing};
  };
  start(R"(, "tasks": 3)").set_running("end", false);
  run.engine().settle();
  EXPECT_EQ(run.engine().statistics().remaining, 10U);
  run.engine().stop();
  for (const int client : {1, 2, 3}) {
    EXPECT_GE(source.count(fmt::format("poll {}", client)), 1U);
    EXPECT_EQ(source.count(fmt::format("pause {}", client)), source.count(fmt::format("resume {}", client)) + 1);
    EXPECT_EQ(source.count(fmt::format("stop {}", client)), 1U);
  }
}

TEST_P(SourceLifeCycle, AParallelTaskBacksOffAlone) {
  source.runs_in_parallel = source.survives_errors = true;
  bool is_down = true;
  source.poll = [&](Step& /*step*/, int client) {
    if (client == 1 && is_down) throw Outage("the partition has no leader");
    return Source::Next{When::drained, 100ms};
  };
  start(R"(, "tasks": 2)");
  run.simulation.advance(5050ms);
  EXPECT_EQ(source.count("poll 1"), 6U);
  EXPECT_EQ(source.count("poll 2"), 51U);
  EXPECT_THAT(run.engine().troubles(), ElementsAre(R"("consume" cannot work)"));
  is_down = false;
  run.simulation.advance(10s);
  EXPECT_THAT(run.engine().troubles(), IsEmpty());
}

TEST(SourceThreads, EachParallelTaskHasAllItsCallsOnAThreadOfItsOwn) {
  ScriptedSource source;
  std::latch all_polling(3);
  source.runs_in_parallel = true;
  source.poll = [&](Step& step, int client) {
    all_polling.arrive_and_wait();
    ScriptedSource::send(step);
    step.after_commit([&source, client] { source.note("acknowledge", client); });
    return Source::Next{When::drained};
  };
  const ScratchDirectory scratch;
  Engine engine(source.flow(R"(, "tasks": 3)"), {.data_directory = scratch / "data", .sources = Sources::single_pass});
  engine.settle();
  EXPECT_THAT(source.take_events(), SizeIs(12));
  EXPECT_THAT(source.threads(), SizeIs(3));
  EXPECT_EQ(engine.statistics().processors[1].taken.count, 3U);
}

}  // namespace
}  // namespace sluice::testing
