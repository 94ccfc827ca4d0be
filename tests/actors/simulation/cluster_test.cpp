#include <fstream>
#include <set>

#include <gmock/gmock.h>
#include <spdlog/logger.h>

#include <sluice/actors/admin/repairs.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/counters.hpp>

#include "tests/actors/scripted_source.hpp"
#include "tests/actors/simulation/simulated_cluster.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

/// `in` splits into lines, which go to `end`.
std::string spreading(std::string_view more, std::string_view end = "end") {
  return fmt::format(R"({{"processors": {{
      "in": {{"type": "SplitText", "properties": {{"Line Split Count": 1}}}},
      "{0}": {{"type": "Funnel", "disabled": true}}}},
    "connections": [{{"from": "in", "on": "splits", "to": "{0}", {1}}}]}})",
                     end, more);
}

Input lines(std::size_t count, const std::string& line = "line") {
  Input input;
  for (; count > 0; --count) input.content += line + '\n';
  return input;
}

struct Cluster : SimulatedCluster {
  explicit Cluster(std::string_view json, std::size_t nodes = 3) : SimulatedCluster(json, nodes, 1) {
    for (const MemberId member : members()) start(member);
    settle();
  }

  void feed(MemberId member, const Input& input, std::string_view processor = "in") {
    engine(member).send(processor, {input});
    settle();
  }

  std::vector<std::uint64_t> remaining() {
    std::vector<std::uint64_t> all;
    for (const MemberId member : members()) all.push_back(is_up(member) ? engine(member).statistics().remaining : 0);
    return all;
  }
};

TEST(Balance, RoundRobinIsEvenAcrossBatchesAndLeavesOutADeadNode) {
  Cluster cluster(spreading(R"("balance": "round_robin")"));
  for (const std::size_t count : {1, 4, 25}) cluster.feed(1, lines(count));
  EXPECT_THAT(cluster.remaining(), ElementsAre(10, 10, 10));
  cluster.crash(2);
  cluster.settle();
  cluster.feed(1, lines(10));
  EXPECT_THAT(cluster.remaining(), ElementsAre(15, 0, 15));
}

TEST(Balance, LeastLoadedFillsUpTheEmptiest) {
  Cluster cluster(spreading(R"("balance": "least_loaded")"), 2);
  cluster.feed(1, lines(20));
  cluster.start(cluster.add_node());
  cluster.settle();
  cluster.feed(1, lines(9));
  EXPECT_THAT(cluster.remaining(), ElementsAre(10, 10, 9));
}

TEST(Balance, SingleNodeIsThePrimary) {
  Cluster cluster(spreading(R"("balance": "single_node")"));
  cluster.elect(2);
  cluster.settle();
  for (const MemberId member : cluster.members()) cluster.feed(member, lines(2));
  EXPECT_THAT(cluster.remaining(), ElementsAre(0, 6, 0));
}

TEST(Balance, OneValueGoesToOneNodeFromEveryNode) {
  Cluster cluster(spreading(R"("balance": {"attribute": "fragment.index"})"));
  for (const MemberId member : cluster.members()) cluster.feed(member, lines(60));
  std::map<std::string, std::set<MemberId>> nodes_of;
  for (const auto& [member, flowfiles] : cluster.finish()) {
    EXPECT_GT(flowfiles.size(), 20U);
    for (const Input& flowfile : flowfiles) nodes_of[flowfile.attributes.at("fragment.index")].insert(member);
  }
  EXPECT_THAT(nodes_of, SizeIs(60));
  for (const auto& [value, nodes] : nodes_of) EXPECT_THAT(nodes, SizeIs(1)) << value;
}

TEST(Balance, AFullQueueOnAnotherNodeHoldsUpTheSenderUntilItHasRoom) {
  Cluster cluster(spreading(R"("balance": "single_node", "max_count": 10)"), 2);
  cluster.feed(2, lines(500));
  EXPECT_LE(cluster.remaining().front(), 40U);
  EXPECT_THAT(cluster.finish().at(1), SizeIs(500));
}

TEST(Balance, OnlyAFragmentsOwnBytesTravelAndFewerIfCompressed) {
  for (const bool compresses : {false, true}) {
    Cluster cluster(
        spreading(fmt::format(R"("balance": "round_robin", "compress": "{}")", compresses ? "all" : "none")), 2);
    cluster.feed(1, lines(100, std::string(1000, 'x')));
    EXPECT_THAT(cluster.bytes_sent, compresses ? ::testing::Matcher<std::uint64_t>(::testing::Lt(3000))
                                               : ::testing::AllOf(::testing::Gt(50'000), ::testing::Lt(53'000)));
    EXPECT_EQ(cluster.finish().at(2).back().content, std::string(1000, 'x'));
  }
}

TEST(Balance, ALargeFlowFileArrivesWholeThroughLossAndCrashes) {
  Cluster cluster(spreading(R"("balance": "single_node")"), 2);
  std::string line;
  for (int number = 0; line.size() < 9'000'000; ++number) line += std::to_string(number);
  cluster.engine(2).send("in", {lines(1, line)});
  cluster.engine(2).settle();
  cluster.fault_odds = 4;
  for (const MemberId member : {1, 2, 1}) {
    cluster.steps(60);
    cluster.crash(member);
    cluster.start(member);
  }
  cluster.steps(2000);
  const std::vector<Input> passed = cluster.finish().at(1);
  ASSERT_THAT(passed, SizeIs(1));
  EXPECT_TRUE(passed.front().content == line);
  EXPECT_THAT(cluster.leftovers(), IsEmpty());
}

TEST(Balance, DamagedContentBecomesADeadLetterAndBlocksNothing) {
  Cluster cluster(spreading(R"("balance": "single_node")"), 2);
  cluster.crash(1);
  cluster.engine(2).send("in", {lines(1, std::string(20'000, 'x'))});
  cluster.engine(2).settle();
  cluster.crash(2);
  for (const auto& entry : std::filesystem::directory_iterator(cluster.directory / "data2/content")) {
    if (entry.is_regular_file() && entry.path().filename() != "ballast")
      std::fstream(entry.path()).seekp(5000) << "damage";
  }
  cluster.start(1);
  cluster.feed(2, lines(1));
  ASSERT_THAT(cluster.dead_letters(), SizeIs(1));
  EXPECT_THAT(cluster.dead_letters().front().attributes["reason"], HasSubstr("its content is damaged"));
  EXPECT_THAT(cluster.finish().at(1), SizeIs(1));
}

TEST(FlowVersions, ANodeThatIsBehindGetsItsShareOnceItHasCaughtUp) {
  Cluster cluster(spreading(R"("balance": "round_robin")", "old"), 2);
  cluster.load(spreading(R"("balance": "round_robin")"), {1});
  cluster.feed(1, lines(4));
  EXPECT_THAT(cluster.remaining(), ElementsAre(4, 0));
  EXPECT_THAT(cluster.engine(1).cluster_node()->traffic().at(2).trouble, HasSubstr("version 2"));
  cluster.load(spreading(R"("balance": "round_robin")"), {2});
  cluster.settle();
  EXPECT_THAT(cluster.remaining(), ElementsAre(2, 2));
}

TEST(FlowVersions, ATroubleEndsEvenIfTheSenderIsReloadedAsItsCauseGoes) {
  Cluster cluster(spreading(R"("balance": "round_robin")", "old"), 2);
  cluster.load(spreading(R"("balance": "round_robin")"), {1});
  cluster.feed(1, lines(4));
  ASSERT_THAT(cluster.engine(1).cluster_node()->traffic().at(2).trouble, HasSubstr("version 2"));
  cluster.load(spreading(R"("balance": "round_robin")"), {2, 1});
  cluster.settle();
  EXPECT_THAT(cluster.remaining(), ElementsAre(2, 2));
  EXPECT_EQ(cluster.engine(1).cluster_node()->traffic().at(2).trouble, "");
}

TEST(FlowVersions, WhatComesForAProcessorThatHasGoneIsADeadLetter) {
  Cluster cluster(spreading(R"("balance": "round_robin")", "old"), 2);
  cluster.load(spreading(R"("balance": "round_robin")"), {2});
  cluster.feed(1, lines(4));
  EXPECT_THAT(cluster.dead_letters(), SizeIs(2));
}

constexpr const char* counting = R"({"processors": {
    "in": {"type": "SplitText", "properties": {"Line Split Count": 1}},
    "notify": {"type": "Notify", "properties": {"Release Signal Identifier": "same"}},
    "wait": {"type": "Wait", "properties": {"Release Signal Identifier": "same", "Target Signal Count": "${fragment.count}"}},
    "end": {"type": "Funnel", "disabled": true}},
  "connections": [{"from": "in", "on": "splits", "to": "notify", "balance": "round_robin"},
                  {"from": "in", "on": "original", "to": "wait"}, {"from": "wait", "on": "success", "to": "end"}]})";

TEST(DeadNodes, NewWorkFinishesWithoutADeadPrimaryAndOldWorkWhenItReturns) {
  Cluster cluster(counting);
  cluster.crash(1);
  cluster.engine(2).send("in", {lines(9)});
  cluster.engine(2).settle();
  cluster.settle();
  cluster.feed(2, lines(6));
  EXPECT_EQ(cluster.engine(2).statistics().queues.back().queued.count, 1U);

  const std::vector<Input> passed = cluster.finish().at(2);
  ASSERT_THAT(passed, SizeIs(2));
  EXPECT_EQ(passed[0].attributes.at("wait.counter.total"), "6");
  EXPECT_EQ(passed[1].attributes.at("wait.counter.total"), "9");
}

TEST(DeadNodes, WhatWasOnTheWayToAForgottenOneGoesToTheOthers) {
  Cluster cluster(counting);
  cluster.crash(1);
  cluster.engine(2).send("in", {lines(9)});
  cluster.engine(2).settle();
  cluster.forget(1, 3);
  EXPECT_THAT(cluster.finish().at(2), SizeIs(1));
  EXPECT_THAT(cluster.leftovers(), IsEmpty());
}

TEST(DeadNodes, AnOldCopyOfADirectoryIsNoticedAndLosesNothingSilently) {
  Cluster cluster(spreading(R"("balance": "single_node")"), 2);
  const std::string data = cluster.directory / "data2";
  cluster.crash(2);
  std::filesystem::copy(data, data + ".old", std::filesystem::copy_options::recursive);
  for (int round = 0; round < 3; ++round) cluster.feed(2, lines(3));
  cluster.crash(2);
  std::filesystem::remove_all(data);
  std::filesystem::rename(data + ".old", data);
  cluster.feed(2, lines(2));
  EXPECT_THAT(cluster.remaining(), ElementsAre(9, 2));
  EXPECT_THAT(cluster.engine(2).cluster_node()->traffic().at(1).trouble, HasSubstr("old copy"));
}

TEST(Placement, ACounterKeepsItsFlowFilesAndStaysWithItsNode) {
  Cluster cluster(R"({"processors": {
      "in": {"type": "Funnel"}, "end": {"type": "Funnel", "disabled": true},
      "count": {"type": "UpdateCounter", "properties": {"Counter Name": "n", "Delta": 1}}},
    "connections": [{"from": "in", "on": "success", "to": "count"}, {"from": "count", "on": "success", "to": "end"}]})",
                  2);
  for (const MemberId member : {1, 2, 2}) cluster.feed(member, {});
  EXPECT_THAT(cluster.remaining(), ElementsAre(1, 2));
  cluster.drain(1, 2);
  cluster.settle();
  EXPECT_EQ(read_counters(store::StagedTable(*cluster.engine(2).store_to_read(), store::shared_state_prefix)).at("n"),
            2);
}

TEST(Placement, AResponseIsMadeWhereItsRequestCame) {
  Cluster cluster(R"({"services": {"map": {"type": "StandardHttpContextMap"}}, "processors": {
      "in": {"type": "Funnel"},
      "end": {"type": "HandleHttpResponse", "disabled": true,
              "properties": {"HTTP Status Code": 200, "HTTP Context Map": "map"}}},
    "connections": [{"from": "in", "on": "success", "to": "end"}]})");
  cluster.feed(1, {{{"http.context.node", "3"}}});
  cluster.feed(1, {{{"http.context.node", "99"}}});
  EXPECT_THAT(cluster.remaining(), ElementsAre(1, 0, 1));
}

TEST(Placement, APrimaryOnlyMergeJoinsFragmentsFromAnyNode) {
  Cluster cluster(R"({"processors": {
      "in": {"type": "SplitText", "properties": {"Line Split Count": 1}}, "end": {"type": "Funnel", "disabled": true},
      "merge": {"type": "MergeContent", "primary_only": true, "properties": {"Merge Strategy": "Defragment"}}},
    "connections": [{"from": "in", "on": "splits", "to": "merge"}, {"from": "merge", "on": "merged", "to": "end"}]})",
                  2);
  for (const MemberId member : cluster.members()) cluster.feed(member, lines(3));
  EXPECT_THAT(cluster.remaining(), ElementsAre(1, 1));
}

TEST(Placement, APrimaryOnlySourceIsStoppedWhenItsNodeLosesTheRole) {
  ScriptedSource source;
  SimulatedCluster cluster(spreading(R"("max_count": 10)"), 2, 1);
  cluster.sources = Sources::run;
  cluster.load(source.flow(R"(, "primary_only": true)"), {});
  for (const MemberId member : cluster.members()) cluster.start(member);
  cluster.settle();
  EXPECT_THAT(source.take_events(), ElementsAre("start 1", "poll 1"));
  cluster.elect(2);
  cluster.settle();
  EXPECT_THAT(source.take_events(), ::testing::UnorderedElementsAre("stop 1", "start 2", "poll 2"));
}

TEST(Placement, APrimaryOnlyMonitorRaisesItsAlarmOnThePrimaryAlone) {
  Cluster cluster(R"({"processors": {
      "in": {"type": "MonitorActivity", "primary_only": true, "properties": {"Threshold Duration": "1 sec"}},
      "end": {"type": "Funnel", "disabled": true}},
    "connections": [{"from": "in", "on": "inactive", "to": "end"}]})",
                  2);
  EXPECT_THAT(cluster.remaining(), ElementsAre(1, 0));
}

TEST(Placement, ANodeWhoseDiskWasShortGetsWorkAgain) {
  Cluster cluster(R"({"settings": {"disk": "2 MB", "provenance": {"enabled": false}}, "processors": {
      "in": {"type": "Funnel"}, "end": {"type": "Funnel"}},
    "connections": [{"from": "in", "on": "success", "to": "end", "balance": "round_robin"}]})",
                  2);
  for (int round = 0; round < 2; ++round) cluster.feed(1, {{}, std::string(4'000'000, 'x')});
  for (int round = 0; round < 8; ++round) cluster.feed(1, {});
  EXPECT_GE(cluster.engine(2).statistics().processors.back().taken.count, 4U);
}

void repair(Engine& engine, const std::string& processor,
            const std::function<void(admin::Repairs&, const admin::StoredFlow&)>& change, Environment& environment) {
  const std::shared_ptr<store::Store> store = engine.store_to_repair(processor);
  const admin::StoredFlow flow(*store, environment.now());
  spdlog::logger silent("repair");
  admin::Repairs repairs(*store, flow, environment, silent);
  change(repairs, flow);
}

TEST(NodeRepairs, APurgedWaiterUsesUpNoSignal) {
  Cluster cluster(R"({"processors": {
      "notify": {"type": "Notify", "properties": {"Release Signal Identifier": "s"}},
      "in": {"type": "Wait", "properties": {"Release Signal Identifier": "s"}}, "end": {"type": "Funnel", "disabled": true}},
    "connections": [{"from": "in", "on": "success", "to": "end"}]})",
                  2);
  cluster.feed(2, {{}, "purged"});
  repair(
      cluster.engine(2), "in", [](auto& repairs, const auto& flow) { repairs.purge(flow.queue("parked:in"), {}); },
      cluster.simulation.environment());
  cluster.feed(2, {{}, "kept"});
  cluster.feed(1, {}, "notify");
  EXPECT_THAT(cluster.finish().at(2), ElementsAre(::testing::Field(&Input::content, "kept")));
}

TEST(NodeRepairs, TheSiblingsOfAPurgedWaiterKeepTheirOwnAttributes) {
  Cluster cluster(R"json({"processors": {
      "in": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
      "read": {"type": "ExtractText", "properties": {"own": "(.)"}},
      "notify": {"type": "Notify", "properties": {"Release Signal Identifier": "s"}},
      "wait": {"type": "Wait", "properties": {"Release Signal Identifier": "s"}}, "end": {"type": "Funnel", "disabled": true}},
    "connections": [{"from": "in", "on": "splits", "to": "read"}, {"from": "read", "on": "matched", "to": "wait"},
                    {"from": "wait", "on": "success", "to": "end"}]})json",
                  2);
  cluster.feed(2, {{}, "a\nb\nc\n"});
  repair(
      cluster.engine(2), "wait",
      [](auto& repairs, const auto& flow) { repairs.purge(flow.queue("parked:wait"), {.attributes = {{"own", "a"}}}); },
      cluster.simulation.environment());
  cluster.settle();
  for (int permits = 0; permits < 2; ++permits) cluster.feed(1, {}, "notify");
  const std::vector<Input> released = cluster.finish().at(2);
  ASSERT_THAT(released, SizeIs(2));
  for (const Input& flowfile : released) EXPECT_EQ(flowfile.attributes.at("own"), flowfile.content);
}

TEST(NodeRepairs, WhatIsMovedToAPrimaryOnlyProcessorGoesToThePrimary) {
  Cluster cluster(R"({"processors": {
      "in": {"type": "Funnel", "disabled": true}, "only": {"type": "Funnel", "primary_only": true},
      "end": {"type": "Funnel", "disabled": true}},
    "connections": [{"from": "in", "on": "success", "to": "only"}, {"from": "only", "on": "success", "to": "end"}]})",
                  2);
  cluster.feed(2, {});
  repair(
      cluster.engine(2), "in",
      [](auto& repairs, const auto& flow) { repairs.move(flow.queue("inbox:in"), flow.queue("in -> only"), {}); },
      cluster.simulation.environment());
  EXPECT_THAT(cluster.finish().at(1), SizeIs(1));
}

TEST(DeadNodes, ADrainThatWaitsForOneHoldsUpNoSignal) {
  Cluster cluster(counting);
  cluster.crash(3);
  cluster.engine(1).send("in", {lines(3)});
  cluster.engine(1).settle();
  cluster.notice();
  cluster.engine(2).cluster_node()->set_view(cluster.view());
  cluster.engine(2).send("in", {lines(1)});
  cluster.drain(1, 2);
  cluster.settle();
  EXPECT_TRUE(cluster.is_draining());
  EXPECT_EQ(cluster.engine(2).statistics().queues.back().queued.count, 1U);
}

TEST(Directories, ANodesDirectoryRunsAloneOnlyOnceItHasDrained) {
  Cluster cluster(counting, 2);
  const auto run_alone = [&] {
    Engine(Flow{}, {.data_directory = cluster.directory / "data2", .simulation = &cluster.simulation});
  };
  cluster.crash(2);
  EXPECT_THAT(run_alone, ::testing::ThrowsMessage<Error>(HasSubstr("--cluster")));
  cluster.start(2);
  cluster.drain(2, 1);
  cluster.settle();
  EXPECT_NO_THROW(run_alone());
}

}  // namespace
}  // namespace sluice::testing
