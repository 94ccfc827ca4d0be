// A BatchSink with receipts writes and routes each flowfile once, whatever comes between its calls.

#include <future>
#include <random>

#include <gmock/gmock.h>
#include <spdlog/logger.h>

#include <sluice/actors/admin/repairs.hpp>
#include <sluice/actors/admin/store_check.hpp>
#include <sluice/storage/store/sink_keys.hpp>

#include "tests/actors/processors/fake_database.hpp"
#include "tests/actors/simulation/simulated_cluster.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::size_t stored_receipts(SimulatedFlow& run) {
  std::size_t count = 0;
  run.engine().store_to_read()->scan_keys(store::receipts_prefix("put", "Put") + 'r', {},
                                          [&](std::string_view) { return ++count > 0; });
  return count;
}

class ExactlyOnce : public ::testing::Test, public FakeDatabaseFlow {
 protected:
  ExactlyOnce() { use_alone(); }
};

TEST_F(ExactlyOnce, SurvivesACrashAfterEachCall) {
  std::size_t first = 0;
  for (const char* call : {"write", "prepare", "committed"}) {
    put(rows_from(first, 5));
    first += 5;
    run_until(call);
    crash();
    engine().settle();
    EXPECT_EQ(database.rows, rows_from(0, first)) << call;
    EXPECT_EQ(contents("put.success"), database.rows) << call;
    EXPECT_EQ(stored_receipts(*this), 0U);
  }
  EXPECT_EQ(database.marks.size(), 1U);  // the task has kept its id
}

TEST_F(ExactlyOnce, FencesWhatAnyTaskLeftOpenBeforeItsFirstReceipt) {
  database.policy = {.count = 1, .needs_fencing = true};
  use_alone(R"("tasks": 3)");
  for (const std::string& row : rows_from(0, 3)) put({row});
  while (database.open_transactions.size() < 2 && (simulation.step() || simulation.fire_timer())) {
  }
  ASSERT_EQ(database.open_transactions.size(), 2U);
  crash();
  use_alone();
  engine().settle();
  EXPECT_THAT(database.open_transactions, IsEmpty());
  std::ranges::sort(database.rows);
  EXPECT_EQ(database.rows, rows_from(0, 3));
}

TEST_F(ExactlyOnce, StoringATasksIdNeitherTakesNorWidensATurn) {
  database.policy.needs_fencing = true;
  use_alone(R"("every": "1 hour")");
  put({"a", "b"});
  simulation.advance(1min);
  EXPECT_THAT(database.rows, ElementsAre("a"));
}

TEST_F(ExactlyOnce, SurvivesACrashWhileALargeBatchIsRoutedInParts) {
  observes = false;
  database.policy = {.count = 20'000, .linger = 1s, .outgrows_queues = true};
  use(R"({"processors": {"put": {"type": "Put"}, "audit": {"type": "Audit", "terminate": "success", "disabled": true}},
          "connections": [{"from": "put", "on": "success", "to": "audit", "max_count": 11000}]})");
  put(rows_from(0, 20'000));
  engine().settle();
  ASSERT_GT(database.rows.size(), 11'000U);
  EXPECT_EQ(stored_receipts(*this), 1U);
  crash();
  engine().set_running("audit", true);
  engine().settle();
  EXPECT_EQ(database.rows, rows_from(0, 20'000));
  EXPECT_EQ(audit.rows, database.rows);
}

TEST_F(ExactlyOnce, ASinkWithoutReceiptsRepeatsAfterACrash) {
  database.gives_receipts = false;
  put({"a"});
  run_until("committed");
  crash();
  engine().settle();
  EXPECT_THAT(database.rows, ElementsAre("a", "a"));
}

TEST_F(ExactlyOnce, AsksAfterACommitThatWasCutAndWaitsForTheAnswer) {
  for (const std::string_view cut : {"commit", "committed"}) {
    database.rows.clear();
    int failures = 0;
    database.on_call = [&](std::string_view call) {
      if ((call == cut && failures == 0) || (call == "has_committed" && failures < 3)) {
        throw Outage("failure {}", ++failures);
      }
    };
    put({"a", "b"});
    simulation.advance(1min);
    EXPECT_EQ(failures, 3);
    EXPECT_THAT(database.rows, ElementsAre("a", "b")) << cut;
    EXPECT_EQ(engine().statistics().remaining, 0U);
  }
}

TEST_F(ExactlyOnce, AskingTakesNoTurnOfASchedule) {
  use_alone(R"("every": "1 hour")");
  put({"a"});
  run_until("committed");
  crash();
  engine();
  simulation.advance(1min);
  EXPECT_THAT(contents("put.success"), ElementsAre("a"));
}

TEST_F(ExactlyOnce, AStopRollsBackABatchThatWaitsForItsSync) {
  put({"a"});
  run_until("prepare");
  std::vector<std::string> calls;
  database.on_call = [&](std::string_view call) { calls.emplace_back(call); };
  stop();
  EXPECT_THAT(calls, ElementsAre("rollback"));
  EXPECT_EQ(stored_receipts(*this), 0U);
  engine().settle();
  EXPECT_THAT(database.rows, ElementsAre("a"));
}

TEST_F(ExactlyOnce, AReloadMayComeWhileABatchWaitsForItsSync) {
  for (const char* keys : {"", R"("tasks": 2)"}) {
    put({keys});
    run_until("prepare");
    use_alone(keys);
    engine().reload(flow);
    engine().settle();
  }
  EXPECT_THAT(database.rows, ElementsAre("", R"("tasks": 2)"));
  EXPECT_EQ(contents("put.success"), database.rows);
}

TEST_F(ExactlyOnce, AFlowFileThatLoopsIsWrittenOnEachPass) {
  use(R"json({"processors": {"put": {"type": "Put"},
      "count": {"type": "UpdateAttribute", "properties": {"passes": "${passes}x"}},
      "again": {"type": "RouteOnAttribute", "terminate": "unmatched", "properties": {"yes": "${passes:length():lt(3)}"}}},
      "connections": [{"from": "put", "on": "success", "to": "count"}, {"from": "count", "on": "success", "to": "again"},
                      {"from": "again", "on": "yes", "to": "put"}]})json");
  put({"a", "b"});
  for (int pass = 0; pass < 3; ++pass) {
    run_until("committed");
    crash();
  }
  engine().settle();
  EXPECT_THAT(database.rows, ElementsAre("a", "b", "a", "b", "a", "b"));
}

TEST_F(ExactlyOnce, ForgetsAReceiptWhoseFlowFilesWerePurged) {
  put({"a", "b"});
  run_until("committed");
  crash();
  {
    Environment& system = simulation.environment();
    store::Store store(directory / "data", system.files(), store::Store::Access::repair);
    EXPECT_THAT(admin::check_store(store, system.now()).verification.findings, IsEmpty());
    const admin::StoredFlow stored(store, system.now());
    spdlog::logger logger("test");
    EXPECT_EQ(admin::Repairs(store, stored, system, logger).purge(stored.queue("inbox:put"), {}).load.count, 2U);
  }
  EXPECT_EQ(stored_receipts(*this), 1U);
  engine().settle();
  EXPECT_EQ(stored_receipts(*this), 0U);
}

TEST_F(ExactlyOnce, ATaskThatReplacesAnAbandonedOneAsksAboutItsBatch) {
  std::promise<void> hangs;
  std::promise<void> goes_on;
  database.on_call = [&](std::string_view call) {
    if (call != "committed" || database.transactions.size() > 1) return;
    hangs.set_value();
    goes_on.get_future().wait();
  };
  Engine real(flow, {.data_directory = directory / "data"});
  real.send("put", {{{}, "a"}});
  hangs.get_future().wait();
  real.terminate("put");
  EXPECT_TRUE(real.settle(1min));
  real.set_running("put", true);
  real.send("put", {{{}, "b"}});
  EXPECT_TRUE(real.settle(1min));
  goes_on.set_value();
  EXPECT_EQ(real.statistics().remaining, 0U);
  EXPECT_THAT(database.rows, ElementsAre("a", "b"));
  EXPECT_EQ(database.marks.size(), 2U);
}

TEST_F(ExactlyOnce, ADrainWaitsForTheAnswerAboutABatchInDoubt) {
  database.policy.count = 2;
  SimulatedCluster cluster(R"({"processors": {"in": {"type": "Funnel"}}})", 2, 1);
  cluster.load(parse(R"({"processors": {"in": {"type": "Funnel"}, "put": {"type": "Put", "terminate": "success"}},
                         "connections": [{"from": "in", "on": "success", "to": "put"}]})"),
               {});
  for (const MemberId member : cluster.members()) cluster.start(member);
  cluster.settle();
  bool is_cut = true;
  database.on_call = [&](std::string_view call) {
    if (is_cut && (call == "committed" || call == "has_committed")) throw Outage("the connection was cut");
  };
  cluster.engine(2).send("in", {{{}, "a"}, {{}, "b"}, {{}, "c"}});
  cluster.engine(2).settle();
  cluster.drain(2, 1);
  cluster.steps(5000);
  EXPECT_TRUE(cluster.is_draining());
  is_cut = false;
  cluster.settle();
  EXPECT_FALSE(cluster.is_draining());
  EXPECT_THAT(database.rows, ElementsAre("a", "b", "c"));
  EXPECT_EQ(cluster.engine(1).statistics().remaining, 0U);
}

class ExactlyOnceAtRandom : public ::testing::TestWithParam<std::uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Seeds, ExactlyOnceAtRandom, ::testing::Range<std::uint64_t>(0, 9));

/// A second sink takes what the first routes, so its rows show that each flowfile was routed once.
TEST_P(ExactlyOnceAtRandom, ThroughCrashesCutsStopsAndChangesOfTheFlow) {
  std::mt19937_64 random(GetParam());
  const auto below = [&](std::size_t limit) { return random() % limit; };
  FakeDatabaseFlow run(GetParam());
  run.observes = false;
  run.database.has_groups = GetParam() % 3 == 0;
  run.database.refuses_in = std::array{"write", "prepare", "commit"}.at(below(3));
  run.audit.refuses_in.clear();
  const char* prioritizers = below(3) == 0 ? R"("prioritizers": ["newest"],)" : "";
  const auto change_flow = [&] {
    run.use(fmt::format(R"({{"processors": {{
        "split": {{"type": "SplitText", "terminate": "original", "properties": {{"Line Split Count": 1}}}},
        "put": {{"type": "Put", "tasks": {}}}, "audit": {{"type": "Audit", "terminate": "success"}}}},
      "connections": [{{"from": "split", "on": "splits", "to": "put", {} "max_count": {}}},
                      {{"from": "put", "on": ["success", "failure"], "to": "audit", "max_count": {}}}]}})",
                        run.database.has_groups ? 1 : 1 + below(3), prioritizers, 3 + below(40), 3 + below(40)));
  };
  change_flow();
  run.database.policy = {.count = 1 + below(30),
                         .linger = below(2) * 20ms,
                         .outgrows_queues = GetParam() % 3 == 1,
                         .needs_fencing = GetParam() % 3 == 1};

  std::vector<std::string> all;
  std::vector<std::string> good;
  std::vector<Input> files;
  for (int file = 0; file < 12; ++file) {
    std::vector<std::string> rows = rows_from(all.size(), 1 + below(25));
    const bool has_bad = below(4) == 0;
    if (has_bad) rows[below(rows.size())].insert(0, "bad");
    for (const std::string& row : rows) {
      if (!row.starts_with("bad") && !(has_bad && run.database.has_groups)) good.push_back(row);
    }
    all.insert(all.end(), rows.begin(), rows.end());
    files.push_back({{}, as_lines(rows)});
  }
  run.engine().set_running("split", false);
  run.engine().send("split", files);
  run.engine().settle();
  run.stop();

  run.database.on_call = [&](std::string_view call) {
    if (below(call == "write" || call == "route" ? 100 : 8) == 0) throw Outage("the connection was cut");
  };
  for (int round = 0; round < 25; ++round) {
    run.engine();
    for (std::size_t steps = below(250); steps > 0; --steps) run.simulation.step() || run.simulation.fire_timer();
    change_flow();
    const std::size_t event = below(6);
    if (event == 0) run.stop();
    if (event == 1) run.engine().reload(run.flow);
    if (event == 2) run.engine().terminate("put");
    if (event == 2) run.engine().set_running("put", true);
    if (event > 2) run.crash();
  }
  run.stop();
  run.database.on_call = [](std::string_view) {};
  run.engine().settle();

  std::ranges::sort(run.database.rows);
  std::ranges::sort(run.audit.rows);
  std::ranges::sort(all);
  EXPECT_EQ(run.database.rows, good);
  EXPECT_EQ(run.audit.rows, all);
  EXPECT_EQ(run.engine().statistics().remaining, 0U);
  EXPECT_THAT(run.engine().dead_letters(), IsEmpty());
  EXPECT_EQ(stored_receipts(run), 0U);
}

}  // namespace
}  // namespace sluice::testing
