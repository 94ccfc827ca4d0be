// How the engine forms, halves and routes the batches of a BatchSink.

#include <gmock/gmock.h>

#include <sluice/flows/sdk/unreachable.hpp>
#include <sluice/storage/provenance/event_history.hpp>

#include "tests/actors/processors/fake_database.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Le;

class BatchSinkTest : public ::testing::Test, public FakeDatabaseFlow {
 protected:
  BatchSinkTest() { use_alone(); }

  void use_behind_funnel(std::string_view connection_keys) {
    use(fmt::format(R"({{"processors": {{"in": {{"type": "Funnel"}}, "put": {{"type": "Put", "terminate": "success"}}}},
                        "connections": [{{"from": "in", "on": "success", "to": "put", {}}}]}})",
                    connection_keys));
  }

  void put_lines_for_large_batches(std::size_t count, std::size_t max_count) {
    observes = false;
    database.policy = {.count = 20'000, .linger = 1s, .outgrows_queues = true};
    use(fmt::format(R"({{"processors": {{"put": {{"type": "Put", "terminate": "success"}},
        "split": {{"type": "SplitText", "terminate": "original", "properties": {{"Line Split Count": 1}}}}}},
        "connections": [{{"from": "split", "on": "splits", "to": "put", "max_count": {}}}]}})",
                    max_count));
    put({as_lines(rows_from(0, count))}, "split");
  }
};

TEST_F(BatchSinkTest, BoundsABatchByCountBytesAndWhatTheWriterAccepts) {
  database.policy = {.count = 3, .bytes = {10}};
  put({"a", "b", "c", "d", "123456789", "e", "larger than the policy"});
  engine().send("put", {{{}, "f"}, {{{"begins.batch", "yes"}}, "g"}, {{}, "h"}});
  engine().settle();
  EXPECT_THAT(database.transactions, ElementsAre(3, 2, 1, 1, 1, 2));
  EXPECT_EQ(contents("put.success"), database.rows);
}

TEST_F(BatchSinkTest, BoundsABatchByTheRoomDownstream) {
  use(R"({"processors": {"put": {"type": "Put"}, "off": {"type": "Funnel", "disabled": true}},
          "connections": [{"from": "put", "on": "success", "to": "off", "max_count": 4}]})");
  put(rows_from(0, 10));
  engine().settle();
  EXPECT_THAT(database.transactions, ElementsAre(4));
  engine().set_running("off", true);
  engine().settle();
  EXPECT_EQ(database.rows, rows_from(0, 10));
  EXPECT_THAT(database.transactions, Each(Le(4U)));
}

TEST_F(BatchSinkTest, ABatchMayOutgrowItsQueueAndBackPressureReturnsInAnOutage) {
  put_lines_for_large_batches(120'000, 5000);
  database.on_call = [&](std::string_view call) {
    if (call == "begin" && database.rows.size() > 30'000) throw Outage("down");
  };
  simulation.advance(1min);
  EXPECT_GT(std::ranges::max(database.transactions), 5000U);
  EXPECT_THAT(database.transactions, Each(Le(20'000U)));
  EXPECT_LE(engine().statistics().remaining, 1 + 5000 + 2 * 20'000U);
  database.on_call = [](std::string_view) {};
  simulation.advance(1min);
  EXPECT_EQ(database.rows, rows_from(0, 120'000));

  // All credit that was given early has been taken back.
  engine().set_running("put", false);
  put({as_lines(rows_from(0, 20'000))}, "split");
  engine().settle();
  EXPECT_EQ(engine().statistics().remaining, 1 + 5000U);
}

TEST_F(BatchSinkTest, ABatchDoesNotOutgrowAQueueWithALowLimit) {
  put_lines_for_large_batches(2000, 100);
  engine().settle();
  EXPECT_EQ(database.rows, rows_from(0, 2000));
  EXPECT_THAT(database.transactions, Each(Le(100U)));
}

TEST_F(BatchSinkTest, WritesTheSameBatchAgainIfTheWriterAsks) {
  int tries = 0;
  database.on_call = [&](std::string_view call) {
    if (call == "prepare" && ++tries < 3) throw BatchSink::WriteAgain("smaller requests");
  };
  const TimePoint start = simulation.environment().now();
  put({"a", "b"});
  engine().settle();
  EXPECT_THAT(database.transactions, ElementsAre(2));
  EXPECT_LT(simulation.environment().now() - start, 300ms);  // two back-offs would take that long
}

TEST_F(BatchSinkTest, JoinsTheFlowFilesThatCameOneByOneWhileItWrote) {
  for (const std::string& row : rows_from(0, 300)) {
    put({row});
    for (int steps = 0; steps < 2; ++steps) simulation.step();
  }
  engine().settle();
  EXPECT_EQ(database.rows, rows_from(0, 300));
  EXPECT_LT(database.transactions.size(), 30U);
}

TEST_F(BatchSinkTest, FindsBadFlowFilesInOrderWithLittleRewriting) {
  observes = false;
  for (const char* call : {"write", "prepare", "commit"}) {
    for (const std::size_t period : {2000U, 50U, 1U}) {
      SCOPED_TRACE(fmt::format("one in {} refused by {}", period, call));
      stop();
      database.refuses_in = call;
      database.gives_receipts = period > 50;
      database.rows.clear();
      database.writes = 0;
      std::vector<std::string> rows = rows_from(0, 2000);
      std::vector<std::string> good;
      for (std::size_t index = 0; index < rows.size(); ++index) {
        index % period == period * 2 / 3 ? void(rows[index].insert(0, "bad")) : good.push_back(rows[index]);
      }
      put(rows);
      engine().settle();
      EXPECT_EQ(database.rows, good);
      EXPECT_LT(database.writes, 6 * rows.size());
      EXPECT_EQ(engine().statistics().remaining, 0U);
    }
  }
}

TEST_F(BatchSinkTest, FailsTheBadFlowFileWithTheWritersWordsWhateverItThrows) {
  use(R"({"processors": {"put": {"type": "Put", "terminate": "success"}}})");
  put({"a", "bad", "b"});
  engine().settle();
  database.on_call = [](std::string_view call) {
    if (call == "write") throw 7;  // NOLINT(bugprone-std-exception-baseclass)
    if (call == "rollback") throw std::runtime_error("ignored");
  };
  put({"c"});
  engine().settle();
  const std::vector<DeadLetter> dead = engine().dead_letters();
  ASSERT_EQ(dead.size(), 2U);
  EXPECT_EQ(dead[0].reason, "bad breaks a constraint");
  EXPECT_THAT(dead[1].reason, HasSubstr("not an exception"));
  EXPECT_THAT(database.rows, ElementsAre("a", "b"));
}

TEST_F(BatchSinkTest, RetriesARefusedFlowFileAloneAfterItsBackOff) {
  use_alone(R"("retry": {"on": "failure", "attempts": 2, "backoff": "10 sec"})");
  put({"a", "bad", "b"});
  simulation.advance(15s);
  EXPECT_THAT(contents("put.failure"), IsEmpty());
  database.refuses_in.clear();
  engine().settle();
  EXPECT_THAT(database.rows, ElementsAre("a", "b", "bad"));
  EXPECT_EQ(contents("put.success"), database.rows);
}

TEST_F(BatchSinkTest, ARefusedFlowFileThatIsKeptHoldsUpTheRestAndShowsNoSecret) {
  database.keeps_refused = true;
  for (const char* call : {"write", "prepare", "commit"}) {
    SCOPED_TRACE(call);
    database.refuses_in = call;
    database.rows.clear();
    engine().send("put", {{{}, "a"}, {{}, "b"}, {{{"password", "swordfish"}}, "bad swordfish"}, {{}, "c"}});
    simulation.advance(1min);
    EXPECT_THAT(database.rows, ElementsAre("a", "b"));
    const std::string outage = engine().statistics().processors.at(0).outage;
    EXPECT_THAT(outage, HasSubstr("breaks a constraint"));
    EXPECT_THAT(outage, ::testing::Not(HasSubstr("swordfish")));
    database.refuses_in.clear();
    simulation.advance(1min);
    EXPECT_THAT(database.rows, ElementsAre("a", "b", "bad swordfish", "c"));
  }
}

TEST_F(BatchSinkTest, NeverWritesAgainAFlowFileThatCouldNotBeRouted) {
  database.on_call = [calls = 0](std::string_view call) mutable {
    if (call != "route") return;
    if (++calls == 2) throw Error("no way");
    if (calls == 4) throw Outage("no room");
  };
  put({"a", "b", "c", "d", "e"});
  engine().settle();
  EXPECT_THAT(database.transactions, ElementsAre(5));
  EXPECT_THAT(contents("put.success"), ElementsAre("a", "c", "d", "e"));
  EXPECT_EQ(engine().dead_letters().at(0).reason, "no way");
}

TEST_F(BatchSinkTest, WaitsForAnUnreachableServerUnlessTheFlowRoutesFailure) {
  use(R"({"processors": {"put": {"type": "Put", "terminate": "success"}}})");
  int tries = 0;
  database.on_call = [&](std::string_view call) {
    if (call == "begin" && ++tries > 0) throw Unreachable("no route to host");
  };
  put({"a", "b", "c"});
  engine().settle();
  EXPECT_EQ(engine().statistics().remaining, 3U);
  EXPECT_EQ(engine().statistics().processors.at(0).outage, "no route to host");
  stop();
  use_alone();
  tries = 0;
  engine().settle();
  EXPECT_THAT(contents("put.failure"), ElementsAre("a", "b", "c"));
  EXPECT_EQ(tries, 1);
}

TEST_F(BatchSinkTest, LingersUntilTheTimeIsUpOrTheBatchIsFull) {
  sources = Sources::run;
  database.policy = {.count = 3, .linger = 10s};
  put({"a"});
  simulation.advance(6s);
  put({"b"});
  simulation.advance(3s);
  EXPECT_THAT(database.rows, IsEmpty());
  simulation.advance(2s);
  EXPECT_THAT(database.transactions, ElementsAre(2));
  for (const char* row : {"c", "d", "e"}) {
    put({row});
    simulation.advance(1s);
  }
  EXPECT_THAT(database.transactions, ElementsAre(2, 3));
  put({"f"});
  engine().settle();
  EXPECT_THAT(database.transactions, ElementsAre(2, 3, 1));
  put({"g"});
  simulation.advance(1s);
  stop();
  EXPECT_EQ(database.rows.size(), 6U);
}

TEST_F(BatchSinkTest, ASinglePassDoesNotWaitOutTheLinger) {
  database.policy.linger = 1h;
  const TimePoint start = simulation.environment().now();
  put({"a", "b"});
  engine().drain();
  EXPECT_THAT(database.transactions, ElementsAre(2));
  EXPECT_LT(simulation.environment().now() - start, 1min);
}

TEST_F(BatchSinkTest, ALingeringBatchKeepsThePrioritiesOfItsQueue) {
  sources = Sources::run;
  database.policy = {.count = 4, .linger = 10s};
  use_behind_funnel(R"("prioritizers": ["priority"])");
  for (const char* priority : {"5", "9", "1", "3", "8", "2"}) {
    engine().send("in", {{{{"priority", priority}}, priority}});
    simulation.advance(1s);
  }
  engine().settle();
  EXPECT_THAT(database.rows, ElementsAre("1", "3", "5", "9", "2", "8"));
  EXPECT_THAT(database.transactions, ElementsAre(4, 2));
}

TEST_F(BatchSinkTest, RoutesABatchThatExpiresWhileItsReceiptIsSynced) {
  use_behind_funnel(R"("expire_after": "1 min")");
  put({"a", "b"}, "in");
  run_until("prepare");
  simulation.skip(2min);
  engine().settle();
  EXPECT_THAT(database.rows, ElementsAre("a", "b"));
  EXPECT_EQ(contents("put.success"), database.rows);
}

TEST_F(BatchSinkTest, NamesTheOtherSideInProvenance) {
  put({"a", "b"});
  engine().settle();
  const auto store = engine().store_to_read();
  const auto found =
      provenance::EventHistory(*store, simulation.environment()).search({.kinds = {provenance::EventKind::send}});
  ASSERT_EQ(found.events.size(), 2U);
  EXPECT_EQ(found.events[1].header.details, "fake://server/table");
}

}  // namespace
}  // namespace sluice::testing
