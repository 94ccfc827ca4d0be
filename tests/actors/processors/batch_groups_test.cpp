// The groups of a BatchSink: flowfiles that are written in one transaction.

#include <gmock/gmock.h>
#include <spdlog/logger.h>

#include <sluice/actors/admin/repairs.hpp>
#include <sluice/actors/admin/status.hpp>
#include <sluice/actors/admin/store_check.hpp>

#include "tests/actors/processors/fake_database.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Input member(const std::string& group, int index, int count, const std::string& prefix = "") {
  return {{{"fragment.identifier", group},
           {"fragment.index", std::to_string(index)},
           {"fragment.count", std::to_string(count)}},
          prefix + group + std::to_string(index)};
}

class BatchGroupsTest : public ::testing::Test, public FakeDatabaseFlow {
 protected:
  BatchGroupsTest() {
    database.has_groups = true;
    use(R"({"processors": {"put": {"type": "Put", "terminate": "success"}}})");
  }

  void send(const std::vector<Input>& inputs) {
    engine().send("put", inputs);
    engine().settle();
  }

  std::vector<std::string> reasons() {
    std::vector<std::string> all;
    for (const DeadLetter& dead : engine().dead_letters()) all.push_back(dead.reason);
    return all;
  }
};

TEST_F(BatchGroupsTest, WritesAGroupByIndexOnceAllHaveComeEvenAcrossACrash) {
  database.policy.count = 2;
  send({member("a", 2, 4), member("a", 0, 4), {{}, "alone"}});
  EXPECT_THAT(database.rows, ElementsAre("alone"));
  crash();
  send({member("a", 3, 4), member("a", 1, 4), {{}, "later"}});
  EXPECT_THAT(database.rows, ElementsAre("alone", "a0", "a1", "a2", "a3", "later"));
  EXPECT_THAT(database.transactions, ElementsAre(1, 4, 1));
  EXPECT_EQ(contents("put.success"), database.rows);
}

TEST_F(BatchGroupsTest, SmallGroupsShareATransactionAndAreRefusedWhole) {
  std::vector<Input> inputs;
  for (const char* group : {"a", "b", "c", "d"}) {
    inputs.insert(inputs.end(), {member(group, 0, 2), member(group, 1, 2)});
  }
  send(inputs);
  EXPECT_THAT(database.transactions, ElementsAre(8));
  database.rows.clear();
  inputs[5] = member("c", 1, 2, "bad ");
  send(inputs);
  EXPECT_THAT(database.rows, ElementsAre("a0", "a1", "b0", "b1", "d0", "d1"));
  EXPECT_THAT(reasons(), ElementsAre("bad c1 breaks a constraint", "bad c1 breaks a constraint"));
}

TEST_F(BatchGroupsTest, ALargeGroupPassesSmallQueuesAndIsRoutedOnceThroughCrashes) {
  observes = false;
  use(R"({"processors": {
      "split": {"type": "SplitText", "terminate": "original", "properties": {"Line Split Count": 1}},
      "put": {"type": "Put"}, "audit": {"type": "Audit", "terminate": "success"}},
    "connections": [{"from": "split", "on": "splits", "to": "put", "max_count": 700},
                    {"from": "put", "on": "success", "to": "audit", "max_count": 300}]})");
  const std::vector<std::string> rows = rows_from(0, 12'000);
  put({as_lines(rows)}, "split");
  run_until("committed");
  crash();
  for (const std::size_t routed : {1000U, 5000U}) {
    for (engine(); audit.rows.size() < routed;) ASSERT_TRUE(simulation.step() || simulation.fire_timer());
    crash();
  }
  engine().settle();
  EXPECT_THAT(database.transactions, ElementsAre(rows.size()));
  EXPECT_TRUE(database.rows == rows);
  EXPECT_TRUE(audit.rows == rows);
}

TEST_F(BatchGroupsTest, RefusesAGroupThatContradictsItself) {
  send({member("a", 0, 3), member("a", 0, 3), member("a", 1, 3)});
  EXPECT_THAT(reasons(), ::testing::AllOf(::testing::SizeIs(3), Each(HasSubstr("two flowfiles with the index 0"))));
  send({member("b", 0, 2)});
  send({member("b", 1, 3), member("c", 0, 0), {{{"fragment.identifier", "d"}}, "no index"}, {{}, "alone"}});
  const std::vector<std::string> all = reasons();
  EXPECT_THAT(std::vector(all.begin() + 3, all.end()),
              ElementsAre(HasSubstr("no members"), HasSubstr("stoull"), HasSubstr("2 or 3"), HasSubstr("2 or 3")));
  EXPECT_THAT(database.rows, ElementsAre("alone"));
}

TEST_F(BatchGroupsTest, RefusesAGroupThatIsNotCompleteInTime) {
  database.group_timeout = 1min;
  send({member("a", 0, 4), member("a", 2, 4)});
  simulation.advance(50s);
  EXPECT_THAT(reasons(), IsEmpty());
  simulation.advance(20s);
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("only 2 of the 4"), HasSubstr("indexes 1, 3")));
}

TEST_F(BatchGroupsTest, RetriesARefusedGroupAsAWholeAndOnlySoOften) {
  use_alone(R"("retry": {"on": "failure", "attempts": 2, "backoff": "1 sec"})");
  send({member("a", 0, 2), member("a", 1, 2, "bad ")});
  EXPECT_EQ(database.writes, 6U);
  EXPECT_THAT(contents("put.failure"), ElementsAre("a0", "bad a1"));
}

TEST_F(BatchGroupsTest, AnIncompleteGroupRemainsIsShownAndCanBePurged) {
  engine().send("put", {member("a", 1, 3), member("a", 3, 3)});
  engine().drain();
  EXPECT_EQ(engine().statistics().remaining, 2U);
  EXPECT_EQ(engine().parked().size(), 2U);
  stop();
  {
    Environment& system = simulation.environment();
    store::Store store(directory / "data", system.files(), store::Store::Access::repair);
    EXPECT_THAT(admin::check_store(store, system.now()).verification.findings, IsEmpty());
    const admin::StoredFlow stored(store, system.now());
    EXPECT_EQ(admin::Status(stored, 10).bins.at(0).missing, "2");
    spdlog::logger logger("test");
    EXPECT_EQ(admin::Repairs(store, stored, system, logger).purge(stored.queue("parked:put"), {}).load.count, 2U);
  }
  send({member("a", 1, 2), member("a", 2, 2)});
  EXPECT_THAT(database.rows, ElementsAre("a1", "a2"));
  EXPECT_EQ(engine().statistics().remaining, 0U);
}

}  // namespace
}  // namespace sluice::testing
