#include <semaphore>
#include <set>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/step.hpp>

#include "tests/support/process.hpp"
#include "tests/support/simulated_flow.hpp"
#include "tests/support/small_disk.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

class ServiceLifeCycle : public ::testing::Test {
 protected:
  struct Client final : Service {
    Client(ServiceLifeCycle& owner, sluice::Setup& setup) : test(owner), label(setup.text("Label")) {}

    void start(Environment& given) override {
      test.note("start " + label);
      test.environment = &given;
    }
    void stop() override { test.note("stop " + label); }
    std::string trouble() const override { return label == "tls" ? test.trouble : ""; }

    ServiceLifeCycle& test;
    std::string label;
  };

  struct User final : Sink {
    explicit User(ServiceLifeCycle& owner) : test(owner) {}
    Relationship process(FlowFile& /*flowfile*/, Step& /*step*/) const override {
      if (test.hangs.exchange(false)) test.gate.acquire();
      return {};
    }
    ServiceLifeCycle& test;
  };

  /// `put` uses the service `a`, which uses `b`. The arguments are their labels.
  Flow flow(std::string_view a = "pool", std::string_view b = "tls", const Flow* running = nullptr) {
    const PropertySpec uses{.name = "Uses", .type = PropertyType::service, .service = "client"};
    Catalog catalog = Catalog::built_in();
    catalog.add({.type = "Client",
                 .properties = {{"Label"}, uses},
                 .provides = "client",
                 .create_service = [this](sluice::Setup& setup) { return std::make_shared<Client>(*this, setup); }});
    catalog.add(
        {.type = "User", .properties = {uses}, .relationships = {{"success"}}, .create = [this](sluice::Setup&) {
           return std::make_unique<User>(*this);
         }});
    return parse_flow(fmt::format(R"({{"services": {{
      "a": {{"type": "Client", "properties": {{"Label": "{}", "Uses": "b"}}}},
      "b": {{"type": "Client", "properties": {{"Label": "{}"}}}},
      "unused": {{"type": "Client", "properties": {{"Label": "unused"}}}}}},
      "processors": {{"put": {{"type": "User", "properties": {{"Uses": "a"}}}}}}}})",
                                  a, b),
                      {.catalog = &catalog, .allow_loose_ends = true, .running = running});
  }

  void note(const std::string& event) {
    if (failing.contains(event)) throw std::runtime_error("cannot reach https://me:hunter22@db");
    events.push_back(event);
  }

  std::vector<std::string> take_events() { return std::exchange(events, {}); }

  Engine& start() {
    run.flow = flow();
    run.engine().settle();
    EXPECT_THAT(take_events(), ElementsAre("start tls", "start pool"));
    return run.engine();
  }

  std::vector<std::string> events;
  std::set<std::string> failing;
  std::string trouble;
  Environment* environment = nullptr;
  std::atomic<bool> hangs = false;
  std::counting_semaphore<> gate{0};
  SimulatedFlow run;
};

TEST_F(ServiceLifeCycle, StartsAfterWhatItUsesAndStopsBeforeIt) {
  start().stop();
  EXPECT_THAT(take_events(), ElementsAre("stop pool", "stop tls"));
  run.stop();
  start().abandon();
  EXPECT_THAT(take_events(), ElementsAre("stop pool", "stop tls"));
}

TEST_F(ServiceLifeCycle, AReloadTouchesOnlyThoseThatComeOrGo) {
  Engine& engine = start();
  Flow same = flow("pool", "tls", &run.flow);
  engine.reload(same);
  same.settings.memory = mebibytes(32);
  engine.reload(same);
  EXPECT_THAT(take_events(), IsEmpty());
  const Flow changed = flow("other", "tls", &run.flow);
  engine.reload(changed);
  EXPECT_THAT(take_events(), ElementsAre("start other", "stop pool"));
  engine.reload(flow("other", "keys", &changed));
  EXPECT_THAT(take_events(), ElementsAre("start keys", "start other", "stop other", "stop tls"));
}

TEST_F(ServiceLifeCycle, OneThatCannotStartKeepsTheEngineFromStarting) {
  failing = {"start pool"};
  run.flow = flow();
  EXPECT_THAT([&] { run.engine(); },
              ThrowsMessage<Error>(::testing::AllOf(HasSubstr("a: the service cannot start: cannot reach"),
                                                    ::testing::Not(HasSubstr("hunter22")))));
  EXPECT_THAT(take_events(), ElementsAre("start tls", "stop tls"));
  EXPECT_FALSE(std::filesystem::exists(run.directory / "data"));
}

TEST_F(ServiceLifeCycle, OneThatCannotStartRefusesTheReload) {
  Engine& engine = start();
  failing = {"start other"};
  EXPECT_THROW(engine.reload(flow("other", "keys", &run.flow)), Error);
  EXPECT_THAT(take_events(), ElementsAre("start keys", "stop keys"));
  run.feed("put");
  EXPECT_EQ(run.passed["put.success"].size(), 1U);
}

TEST_F(ServiceLifeCycle, OneThatFailsToStopIsLoggedAndTheOthersStop) {
  failing = {"stop pool"};
  start().stop();
  EXPECT_THAT(take_events(), ElementsAre("stop tls"));
  EXPECT_THAT(run.log.str(), HasSubstr("a: the service did not stop cleanly"));
}

TEST_F(ServiceLifeCycle, StaysStartedWhileTheEngineGoesBackToTheLastCommit) {
  SmallDisk disk(run.simulation.environment(), run.directory.path(), gibibytes(100).bytes);
  run.environment = &disk;
  Engine& engine = start();
  bool fails = true;
  disk.before = [&](std::string_view operation, const std::string& path) {
    const bool syncs_content = operation == "sync" && path.find("/content/") != std::string::npos;
    if (syncs_content && std::exchange(fails, false)) throw FileError("sync", path, EIO);
  };
  engine.send("put", {{{}, std::string(100'000, 'x')}});
  run.simulation.advance(1s);
  EXPECT_EQ(engine.statistics().restarts, 1U);
  EXPECT_THAT(take_events(), IsEmpty());
  run.stop();
  EXPECT_THAT(take_events(), ElementsAre("stop pool", "stop tls"));
}

TEST_F(ServiceLifeCycle, TwoEnginesOnCopiesOfAFlowStartItOnceAndTheLastStopsIt) {
  start();
  SimulatedFlow other;
  other.simulation.skip(1h);
  other.flow = run.flow;
  other.engine();
  run.stop();
  EXPECT_THAT(take_events(), IsEmpty());
  EXPECT_EQ(environment->now(), other.simulation.environment().now());
  other.stop();
  EXPECT_THAT(take_events(), ElementsAre("stop pool", "stop tls"));
  run.engine();
  EXPECT_THAT(take_events(), ElementsAre("start tls", "start pool"));
}

TEST_F(ServiceLifeCycle, OutlastsATerminatedTaskThatStillUsesIt) {
  const ScratchDirectory scratch;
  Engine engine(flow(), {.data_directory = scratch / "data"});
  hangs = true;
  engine.send("put", {{}});
  ASSERT_TRUE(eventually([&] { return !hangs; }));
  engine.terminate("put");
  engine.reload(flow("other", "keys"));
  EXPECT_THAT(take_events(), ElementsAre("start tls", "start pool", "start keys", "start other"));
  gate.release();
  engine.stop();
  EXPECT_THAT(take_events(), ElementsAre("stop other", "stop keys", "stop pool", "stop tls"));
}

TEST_F(ServiceLifeCycle, ItsTroubleShowsMaskedWhileARunningProcessorUsesIt) {
  Engine& engine = start();
  EXPECT_THAT(engine.troubles(), IsEmpty());
  trouble = "cannot reach https://me:hunter22@db: Connection refused";
  EXPECT_THAT(engine.troubles(), ElementsAre(R"(the service "b" cannot work: Connection refused)"));
  const std::string text = engine.troubles_with_causes().at(0).text();
  EXPECT_THAT(text, HasSubstr("@db"));
  EXPECT_THAT(text, ::testing::Not(HasSubstr("hunter22")));
  engine.set_running("put", false);
  EXPECT_THAT(engine.troubles(), IsEmpty());
}

}  // namespace
}  // namespace sluice::testing
