// Runs that are shared with other threads, and chains of runs in one turn.

#include <latch>
#include <numeric>
#include <thread>

#include <gmock/gmock.h>

#include <sluice/actors/processors/lease.hpp>

#include "tests/support/simulated_flow.hpp"
#include "tests/support/turns.hpp"

namespace sluice::processors {
namespace {

using Script = std::function<void(std::uint64_t serial, FlowFile&, Step&)>;
using Serials = std::vector<std::uint64_t>;

constexpr std::uint64_t flowfiles = 64;

Serials up_to(std::uint64_t end) {
  Serials serials(end);
  std::iota(serials.begin(), serials.end(), 0);
  return serials;
}

struct OneThread final : Executor {
  void call(std::size_t /*most*/, const std::function<void()>& help) override { thread = std::jthread(help); }
  std::jthread thread;
};

/// A lease of two entries, whose flowfiles have the serials from zero.
class SharedLease : public ::testing::Test {
 protected:
  SharedLease() {
    auto rows = std::make_shared<std::vector<Row>>();
    while (rows->size() < flowfiles) rows->push_back({.serial = rows->size()});
    const Batch all(Siblings{std::make_shared<Traits>(), rows, 0, flowfiles});
    lease.emplace(queue, std::deque<store::QueueEntry>{{"a", std::make_shared<Batch>(all.part(0, 40))},
                                                       {"b", std::make_shared<Batch>(all.part(40, flowfiles))}});
  }

  /// Adds what the run sends to `sent`.
  RunResult run(const Script& script) {
    struct Scripted final : Plain {
      explicit Scripted(const Script& given) : script(given) {}
      Relationship process(FlowFile& flowfile, Step& step) const override {
        script(flowfile.row().serial, flowfile, step);
        return {0};
      }
      const Script& script;
    } processor(script);
    const auto context_with = [&](ContentWriter& writer) {
      return session::StepContext{"p", relationships, environment, writer, nullptr, logger, {}, room};
    };
    session::StepContext context = context_with(writers[0]);
    context.executor = &executor;
    const SharingPlan plan{flowfiles, 2, std::chrono::hours(1), {context_with(writers[1])}, !uses_thread};
    RunResult result = lease->run({.driver = *make_driver(processor, [] {}),
                                   .retry = {},
                                   .context = context,
                                   .limit = flowfiles,
                                   .sharing = plan});
    for (const FlowFile& flowfile : result.transaction.outcome.sent.at(0).flowfiles())
      sent.push_back(flowfile.row().serial);
    return result;
  }

  SystemEnvironment environment;
  transactions::QueueState queue{{QueueName::Kind::connection, "a -> p"}};
  std::vector<std::string> relationships{"success"};
  std::array<testing::TextWriter, 2> writers;
  spdlog::logger logger{"test"};
  OneThread executor;
  bool uses_thread = false;  ///< or else the helper works first
  Load room{1000, 1000};
  std::optional<Lease> lease;
  Serials sent;
};

TEST_F(SharedLease, AnotherThreadWorksAheadAndItsResultsComeInOrder) {
  uses_thread = true;
  std::latch last_is_done(1);
  const RunResult result = run([&](std::uint64_t serial, FlowFile& flowfile, Step& step) {
    if (serial == 0) last_is_done.wait();
    flowfile.set("n", std::to_string(serial));
    flowfile.set_content(step.store(std::to_string(serial)));
    if (serial == flowfiles - 1) last_is_done.count_down();
  });
  EXPECT_EQ(sent, up_to(flowfiles));
  for (const FlowFile& flowfile : result.transaction.outcome.sent.at(0).flowfiles()) {
    EXPECT_EQ(flowfile.get("n").text(), std::to_string(flowfile.row().serial));
    EXPECT_EQ(flowfile.content().text(), std::to_string(flowfile.row().serial));
  }
  EXPECT_TRUE(lease->is_finished());
  ASSERT_EQ(result.transaction.progress.size(), 2U);
  EXPECT_EQ(result.transaction.progress[0].credit.count, 40U);
  EXPECT_EQ(result.transaction.progress[1].credit.count, 24U);
}

TEST_F(SharedLease, NothingOvertakesAnOutage) {
  const Script script = [](std::uint64_t serial, FlowFile&, Step&) {
    if (serial == 20) throw Outage("away");
  };
  EXPECT_EQ(run(script).outage, "");  // a helper met it, and left it to the next run
  EXPECT_EQ(run(script).outage, "away");
  EXPECT_EQ(sent, up_to(20));
  run([](std::uint64_t, FlowFile&, Step&) {});
  EXPECT_EQ(sent, up_to(flowfiles));
}

TEST_F(SharedLease, OrderedEffectsHappenOnceAndInTurnEvenIfTheProcessorCatchesEverything) {
  Serials effects;
  while (!lease->is_finished()) {
    run([&](std::uint64_t serial, FlowFile&, Step&) {
      try {
        announce_ordered_effect();
      } catch (...) {
        return;
      }
      effects.push_back(serial);
    });
  }
  EXPECT_EQ(effects, up_to(flowfiles));
  EXPECT_EQ(sent, up_to(flowfiles));
}

TEST_F(SharedLease, TheOutputStaysWithinTheRoom) {
  room.bytes = 100;
  while (!lease->is_finished()) {
    const RunResult result =
        run([](std::uint64_t, FlowFile& flowfile, Step& step) { flowfile.set_content(step.store("ten bytes.")); });
    EXPECT_LE(result.transaction.outcome.sent.at(0).load().bytes, 100U);
  }
  EXPECT_EQ(sent, up_to(flowfiles));
}

constexpr std::string_view three_steps = R"({"processors": {
  "a": {"type": "UpdateAttribute", "properties": {"trail": "a"}},
  "b": {"type": "UpdateAttribute", "properties": {"trail": "${trail}b"}},
  "c": {"type": "UpdateAttribute", "properties": {"trail": "${trail}c"}, "terminate": ["success"]}},
  "connections": [{"from": "a", "on": "success", "to": "b"}, {"from": "b", "on": "success", "to": "c"}]})";

TEST(ChainOfSteps, RunsInOneTurnAndEachStepKeepsItsCounts) {
  testing::SimulatedFlow run(three_steps);
  run.feed("a");
  run.engine().send("a", {{{}, "second"}});
  while (run.passed["a.success"].size() < 2) ASSERT_TRUE(run.simulation.step());
  ASSERT_EQ(run.passed["c.success"].size(), 2U);
  EXPECT_EQ(run.passed["c.success"][1].attributes.at("trail"), "abc");
  run.engine().settle();
  const Statistics statistics = run.engine().statistics();
  for (const ProcessorStatistics& processor : statistics.processors) EXPECT_EQ(processor.taken.count, 2U);
  for (const QueueStatistics& queue : statistics.queues) EXPECT_EQ(queue.received.count, 2U);
  EXPECT_EQ(statistics.remaining, 0U);
}

TEST(ChainOfSteps, EndsAtAStepThatIsStoppedAndLetsNothingOvertakeItsQueue) {
  testing::SimulatedFlow run(three_steps);
  run.feed("a", {}, "1");
  run.engine().set_running("c", false);
  run.feed("a", {}, "2");
  EXPECT_THAT(run.contents("b.success"), ::testing::ElementsAre("1", "2"));
  EXPECT_THAT(run.contents("c.success"), ::testing::ElementsAre("1"));
  run.crash();
  run.feed("a", {}, "3");
  EXPECT_THAT(run.contents("c.success"), ::testing::ElementsAre("1", "2", "3"));
}

}  // namespace
}  // namespace sluice::processors
