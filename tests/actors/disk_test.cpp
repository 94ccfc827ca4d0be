#include <fstream>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/step.hpp>

#include "tests/support/main_job.hpp"
#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

constexpr std::string_view small_budget = R"({"parameters": {"dir": ""}, "settings": {"disk": "1 MB"}, "processors": {
  "read": {"type": "GetFile", "properties": {"Input Directory": "#{dir}/in", "Batch Size": 2}},
  "end": {"type": "Funnel"}}, "connections": [{"from": "read", "on": "success", "to": "end"}]})";

void add_input(const SimulatedFlow& run, int files, std::size_t bytes) {
  for (int file = 0; file < files; ++file) run.directory.write(fmt::format("in/{}", file), std::string(bytes, 'x'));
}

TEST(DiskBudget, ASourcePausesWithinOneBatchOfItAndGoesOnAsTheFlowDrains) {
  SimulatedFlow run(small_budget);
  add_input(run, 40, 100'000);
  run.engine().set_running("end", false);
  run.engine().settle();
  run.simulation.advance(1min);
  const Statistics paused = run.engine().statistics();
  EXPECT_EQ(paused.remaining, 12U);
  EXPECT_THAT(paused.processors[0].outage, HasSubstr("the disk budget of 1 MB is spent"));
  EXPECT_THAT(run.log.str(), HasSubstr("read: pauses until there is room: the disk budget"));

  run.engine().set_running("end", true);
  run.engine().drain();
  EXPECT_THAT(run.passed["end.success"], SizeIs(40));
  EXPECT_EQ(run.engine().statistics().processors[0].outage, "");
  EXPECT_THAT(run.log.str(), HasSubstr("read: goes on"));
}

TEST(DiskBudget, FilesThatAreLargerThanAllOfItStillGetThrough) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    SimulatedFlow run(small_budget, seed);
    add_input(run, 5, 1'500'000);
    run.engine().drain();
    EXPECT_THAT(run.passed["end.success"], SizeIs(5)) << seed;
  }
}

TEST(DiskBudget, AListenersDoorIsShutWhileItIsSpent) {
  struct Doorman final : Listener {
    explicit Doorman(Door& place) : door(place) {}
    void open(Door given) override { door = std::move(given); }
    Next poll(Step&) override { return {Next::When::woken}; }
    Door& door;
  };
  Listener::Door door;
  Catalog catalog = Catalog::built_in();
  catalog.add({.type = "Doorman", .create = [&](sluice::Setup&) { return std::make_unique<Doorman>(door); }});
  SimulatedFlow run;
  run.sources = Sources::run;
  run.flow = parse_flow(R"({"settings": {"disk": "1 MB"}, "processors": {"listen": {"type": "Doorman"},
    "end": {"type": "Funnel", "disabled": true}}})",
                        {.catalog = &catalog, .allow_loose_ends = true});
  run.engine().settle();
  EXPECT_TRUE(door.is_open());

  run.feed("end", {}, std::string(2'000'000, 'x'));
  EXPECT_FALSE(door.is_open());
  run.engine().settle();
  EXPECT_THAT(run.engine().statistics().processors[0].outage, HasSubstr("is spent"));

  run.engine().set_running("end", true);
  run.engine().settle();
  EXPECT_TRUE(door.is_open());
}

TEST(DiskUse, FollowsASmallSurvivorWithinSecondsAndHistoryGoesOnTime) {
  SimulatedFlow run(R"({"processors": {"split": {"type": "SplitText", "properties": {"Line Split Count": 1}},
    "route": {"type": "RouteOnAttribute", "properties": {"one": "${fragment.index:equals(2000)}"}},
    "hold": {"type": "Funnel", "disabled": true}}, "connections": [{"from": "split", "on": "splits", "to": "route"},
    {"from": "route", "on": "one", "to": "hold"}]})");
  run.feed("split", {}, numbered_lines(4000, 999));
  run.simulation.advance(11s);
  EXPECT_LT(bytes_under(run.directory / "data/content"), 10'000U);
  EXPECT_FALSE(fs::is_empty(run.directory / "data/content/retained"));
  run.simulation.advance(13h);
  EXPECT_TRUE(fs::is_empty(run.directory / "data/content/retained"));

  run.engine().set_running("hold", true);
  run.engine().settle();
  EXPECT_THAT(run.contents("hold.success"), ElementsAre(fmt::format("{:0999}", 2000)));
}

TEST(DiskUse, ThreadsThatHelpedWithARunKeepNoFileOnceTheFlowIsIdle) {
  SimulatedFlow run(R"({"processors": {"split": {"type": "SplitText", "properties": {"Line Split Count": 1}},
    "edit": {"type": "ReplaceText", "properties": {"Search Value": "0", "Replacement Value": "x"}}},
    "connections": [{"from": "split", "on": "splits", "to": "edit"}]})");
  run.simulation.share_runs();
  const std::string input = numbered_lines(100, 999);
  run.feed("split", {}, input);
  run.simulation.advance(11s);
  EXPECT_THAT(run.passed["edit.success"], SizeIs(100));
  // The file that holds the input is still being filled, and so is that of the processor's own task.
  EXPECT_LT(bytes_under(run.directory / "data/content"), input.size() + 10'000U);
}

TEST(Damage, AFlowStartsWithAllButADamagedRecordAndItsCountsAreRight) {
  SimulatedFlow run(R"({"processors": {"hold": {"type": "Funnel", "disabled": true}}})");
  for (const char* name : {"first", "the-unlucky-one", "last"}) run.feed("hold", {{"filename", name}}, name);
  run.stop();
  std::string database = run.directory.read("data/metadata/data.mdb");
  for (std::size_t at = 0; (at = database.find("unlucky", at)) != std::string::npos;) database[at] = 'U';
  run.directory.write("data/metadata/data.mdb", database);

  EXPECT_EQ(run.engine().statistics().remaining, 2U);
  EXPECT_THAT(run.log.str(), HasSubstr("1 damaged record"));
  run.engine().set_running("hold", true);
  run.engine().settle();
  EXPECT_THAT(run.contents("hold.success"), ElementsAre("first", "last"));
  EXPECT_EQ(run.engine().statistics().remaining, 0U);

  EXPECT_THAT(run.engine().statistics().troubles, ElementsAre(HasSubstr("1 damaged record")));
  fs::remove_all(run.directory / "data/metadata/quarantine");
  run.simulation.advance(6s);
  EXPECT_THAT(run.engine().statistics().troubles, SizeIs(0));
}

}  // namespace
}  // namespace sluice::testing
