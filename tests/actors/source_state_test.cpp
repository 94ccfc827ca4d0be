// The state that the tasks of a source share, and polls that wait for input.

#include <condition_variable>

#include <gmock/gmock.h>

#include <sluice/storage/store/topology.hpp>

#include "tests/actors/scripted_source.hpp"
#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using When = Source::Next::When;

std::string value_of(Step& step, std::string_view key) { return step.state().get(key).value_or(StoredValue{}).bytes; }

/// Two tasks poll once a second. Each test runs with several orders of the actors.
class ParallelSourceState : public ::testing::TestWithParam<std::uint64_t> {
 protected:
  ParallelSourceState() {
    run.sources = Sources::run;
    source.runs_in_parallel = source.survives_errors = true;
    source.poll = [this](Step& step, int /*client*/) {
      if (const auto action = std::exchange(next_poll.at(step.task()), nullptr)) action(step);
      return Source::Next{When::drained, 1s};
    };
    run.flow = source.flow(R"(, "tasks": 2)");
  }

  void let_time_pass() {
    run.engine();
    run.simulation.advance(3s);
  }

  void poll(std::size_t task, std::function<void(Step&)> action) {
    next_poll.at(task) = std::move(action);
    let_time_pass();
    ASSERT_FALSE(next_poll.at(task));
  }

  std::string read(std::size_t task, std::string_view key) {
    std::string value;
    poll(task, [&](Step& step) { value = value_of(step, key); });
    return value;
  }

  std::array<std::function<void(Step&)>, 2> next_poll;
  ScriptedSource source;
  SimulatedFlow run{{}, GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Seeds, ParallelSourceState, ::testing::Values(1, 2, 3));

TEST_P(ParallelSourceState, AKeyPassesBetweenTasksAndOutlastsACrash) {
  for (const std::size_t task : {0U, 1U, 0U, 1U})
    poll(task, [&](Step& step) { step.state().put("offset", {value_of(step, "offset") + std::to_string(task)}); });
  run.crash();
  EXPECT_EQ(read(0, "offset"), "0101");
}

TEST_P(ParallelSourceState, AnUnsyncedChangeIsSeenByItsOwnTaskAlone) {
  std::array<std::string, 2> seen;
  next_poll[0] = [&](Step& step) {
    step.state().put("key", {"new"});
    seen[0] = value_of(step, "key");
  };
  next_poll[1] = [&](Step& step) { seen[1] = value_of(step, "key"); };
  let_time_pass();
  EXPECT_THAT(seen, ElementsAre("new", ""));
  EXPECT_EQ(read(1, "key"), "new");
}

TEST_P(ParallelSourceState, AFailedPollUndoesOnlyItsOwnChanges) {
  poll(0, [](Step& step) { step.state().put("shared", {"first"}); });
  next_poll[0] = [](Step& step) {
    step.state().put("shared", {"failed"});
    step.state().put("own", {"failed"});
    throw Outage("the broker is down");
  };
  next_poll[1] = [](Step& step) { step.state().put("shared", {"second"}); };
  let_time_pass();
  for (const std::size_t task : {0U, 1U}) {
    EXPECT_EQ(read(task, "shared"), "second");
    EXPECT_EQ(read(task, "own"), "");
  }
}

TEST_P(ParallelSourceState, PollsThatOnlyReadCommitNothing) {
  poll(0, [](Step& step) { step.state().put("key", {"value"}); });
  const Statistics before = run.engine().statistics();
  EXPECT_EQ(read(0, "key") + read(1, "key"), "valuevalue");
  EXPECT_EQ(run.engine().statistics().transactions, before.transactions);
  EXPECT_EQ(run.engine().statistics().commits, before.commits);
}

TEST_P(ParallelSourceState, NeedsKeepsState) {
  source.keeps_state = false;
  std::string message;
  poll(0, [&](Step& step) {
    try {
      step.state();
    } catch (const Error& error) {
      message = error.what();
    }
  });
  EXPECT_THAT(message, HasSubstr("keeps_state()"));
}

TEST(ParallelSourceInACluster, KeepsItsStateOnItsNodeUnlessItIsPrimaryOnly) {
  ScriptedSource source;
  source.runs_in_parallel = true;
  for (const bool primary_only : {false, true}) {
    const Flow flow = source.flow(fmt::format(R"(, "tasks": 2, "primary_only": {})", primary_only));
    std::vector<std::unique_ptr<Processor>> processors;
    processors.reserve(flow.nodes.size());
    for (const Node& node : flow.nodes) processors.push_back(sluice::Setup(node.setup).create());
    EXPECT_EQ(store::Topology::of(flow, processors).processors[0].has_cluster_state, primary_only);
  }
}

/// The first poll of each of two tasks finds nothing, and the second waits until it is interrupted.
class WaitingPolls : public ::testing::Test {
 protected:
  WaitingPolls() {
    source.runs_in_parallel = true;
    source.poll = [this](Step& step, int client) {
      if (source.count(fmt::format("poll {}", client)) > 1) {
        std::unique_lock lock(mutex);
        ++waiting;
        changed.notify_all();
        changed.wait(lock, step.stop_token(), [] { return false; });
      }
      return Source::Next{When::drained};
    };
    engine.emplace(source.flow(R"(, "tasks": 2)"), EngineOptions{.data_directory = scratch / "data"});
    std::unique_lock lock(mutex);
    changed.wait(lock, [this] { return waiting == 2; });
  }

  std::size_t stops() { return source.count("stop 1") + source.count("stop 2"); }

  std::mutex mutex;
  std::condition_variable_any changed;
  int waiting = 0;
  ScriptedSource source;
  ScratchDirectory scratch;
  std::optional<Engine> engine;
};

TEST_F(WaitingPolls, LetTheFlowSettle) {
  engine->send("end", {Input{}});
  EXPECT_TRUE(engine->settle(1min));
  EXPECT_EQ(engine->statistics().processors[0].tasks_at_work, 2U);
  EXPECT_EQ(engine->statistics().remaining, 0U);
}

TEST_F(WaitingPolls, EndBeforeTheEngineStops) {
  engine->stop();
  EXPECT_EQ(stops(), 2U);
}

TEST_F(WaitingPolls, EndOnlyForAReloadThatChangesTheirSource) {
  engine->reload(source.flow(R"(, "tasks": 2)"));
  EXPECT_EQ(stops(), 0U);
  EXPECT_THAT(engine->reload(source.flow(R"(, "tasks": 1)")).restarted, ElementsAre("consume"));
  EXPECT_EQ(stops(), 2U);
}

}  // namespace
}  // namespace sluice::testing
