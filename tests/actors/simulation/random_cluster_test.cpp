// Random flows on several nodes, through lost, repeated and delayed messages, crashes, elections, and nodes that come
// and drain, against the same models as on one node.

#include <fstream>
#include <set>

#include <gmock/gmock.h>

#include "tests/actors/simulation/random_flow.hpp"
#include "tests/actors/simulation/simulated_cluster.hpp"

namespace sluice::testing {
namespace {

using ::testing::IsEmpty;
using ::testing::UnorderedElementsAreArray;

void meet_trouble(SimulatedCluster& cluster, std::mt19937_64& random, const std::function<void()>& between = {}) {
  for (const MemberId member : cluster.members()) cluster.start(member);
  for (std::size_t events = random() % 14; events > 0; --events) {
    if (between) between();
    cluster.steps(random() % (random() % 2 == 0 ? 150 : 1500));
    const std::vector<MemberId> members = cluster.members();
    const MemberId one = members[random() % members.size()];
    const MemberId other = members[random() % members.size()];
    switch (random() % 8) {
      case 0:
        cluster.crash(one);
        break;
      case 1:
        cluster.crash(cluster.view().term.primary);
        cluster.notice();
        break;
      case 2:
        if (cluster.view().members.at(one).takes_work()) cluster.elect(one);
        break;
      case 3:
        if (one != other && !cluster.is_draining()) cluster.drain(one, other);
        break;
      case 4:
        if (members.size() < 4) cluster.start(cluster.add_node());
        break;
      default:
        cluster.crash(one);
        cluster.start(one);
    }
  }
}

std::vector<std::string> contents(const std::map<MemberId, std::vector<Input>>& passed) {
  std::vector<std::string> all;
  for (const auto& [member, flowfiles] : passed) {
    for (const Input& flowfile : flowfiles) all.push_back(flowfile.content);
  }
  return all;
}

void simulate(std::uint64_t seed, bool has_triggered) {
  std::mt19937_64 random(seed);
  RandomFlow flow(random, true, false, {}, has_triggered);
  SCOPED_TRACE(flow.json());
  SimulatedCluster cluster(flow.json(), 2 + random() % 2, seed, RandomFlow::catalog());
  if (seed % 4 != 0) cluster.simulation.share_runs();
  const Results expected = flow.write_input(cluster.directory);
  meet_trouble(cluster, random);
  // A node that drains leaves its input to the others, whose single pass may be over.
  for (const MemberId member : cluster.members()) cluster.start(member);
  cluster.settle();
  cluster.crash(cluster.members().front());

  Results found;
  for (const auto& [member, flowfiles] : cluster.finish()) {
    for (const Input& flowfile : flowfiles) found.passed.push_back(Item::of(flowfile.content, flowfile.attributes));
  }
  for (const Input& letter : cluster.dead_letters()) found.dead.push_back(Item::of(letter.content, letter.attributes));
  found.sort();
  EXPECT_FALSE(cluster.is_draining());
  EXPECT_EQ(found.passed, expected.passed) << cluster.log.str();
  EXPECT_EQ(found.dead, expected.dead);
  EXPECT_THAT(cluster.leftovers(), IsEmpty());
}

TEST(RandomClusters, MatchTheModel) {
  for_each_seed(60, [](std::uint64_t seed) { simulate(seed, false); });
}

TEST(RandomClusters, WithTriggeredProcessorsMatchTheModel) {
  for_each_seed(25, [](std::uint64_t seed) { simulate(seed, true); });
}

TEST(RandomClusters, CountTheMainJobExactly) {
  std::string json = (std::ostringstream() << std::ifstream("examples/wait-notify.json").rdbuf()).str();
  const auto replace = [&](std::string_view old, std::string_view text) {
    json.replace(json.find(old), old.size(), text);
  };
  replace(R"("in": "in", "out": "out", "chunk_lines": 5000)", R"("dir": "", "out": "out", "chunk_lines": 4)");
  replace("#{in}", "#{dir}/in");
  replace(R"("write":  )", R"("end": {"type": "Funnel", "disabled": true}, "write":  )");
  replace(R"("to": "write" })", R"("to": "end" })");
  for (const std::string to : {"split-records", "route", "notify-record", "notify-chunk", "wait-chunks"}) {
    replace(R"("to": ")" + to + '"', R"("balance": "round_robin", "to": ")" + to + '"');
  }
  for_each_seed(25, [&](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimulatedCluster cluster(json, 3, seed);
    cluster.sources = Sources::off;
    std::size_t files = 0;
    meet_trouble(cluster, random, [&] {
      const MemberId member = cluster.members().back();
      if (cluster.view().members.at(member).drains_to || files == 3) return;
      std::string lines;
      for (int line = 0; line < 18; ++line) lines += "line\n";
      cluster.engine(member).send("split-chunks", {{{{"filename", "same.txt"}}, lines}});
      cluster.engine(member).settle();
      ++files;
    });
    std::size_t reports = 0;
    for (const auto& [member, flowfiles] : cluster.finish()) {
      for (const Input& report : flowfiles) {
        ++reports;
        EXPECT_EQ(report.attributes.at("wait.counter.chunks"), "5");
        EXPECT_EQ(report.attributes.at("wait.counter.records.kept"), "9");
        EXPECT_EQ(report.attributes.at("wait.counter.records.filtered"), "9");
      }
    }
    EXPECT_EQ(reports, files) << cluster.log.str();
    EXPECT_THAT(cluster.leftovers(), IsEmpty());
  });
}

TEST(RandomClusters, APrimaryOnlySourceNeitherRepeatsNorSkips) {
  for_each_seed(25, [](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimulatedCluster cluster(R"({"parameters": {"dir": ""},
      "processors": {
        "tail": {"type": "TailFile", "primary_only": true, "every": "100 ms",
                 "properties": {"File(s) to Tail": "#{dir}/log"}},
        "lines": {"type": "SplitText", "properties": {"Line Split Count": 1}},
        "end": {"type": "Funnel", "disabled": true}},
      "connections": [{"from": "tail", "on": "success", "to": "lines", "balance": "round_robin"},
                      {"from": "lines", "on": "splits", "to": "end"}]})",
                             3, seed);
    cluster.sources = Sources::run;
    std::vector<std::string> lines;
    const auto append = [&] {
      lines.push_back(std::to_string(lines.size()));
      std::ofstream(cluster.directory / "log", std::ios::app) << lines.back() << '\n';
    };
    append();
    meet_trouble(cluster, random, append);
    EXPECT_THAT(contents(cluster.finish()), UnorderedElementsAreArray(lines)) << cluster.log.str();
    EXPECT_THAT(cluster.leftovers(), IsEmpty());
  });
}

TEST(RandomClusters, APrimaryOnlyGetFileStrandsNoFileThatItHasClaimed) {
  for_each_seed(25, [](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimulatedCluster cluster(R"({"parameters": {"dir": ""},
      "processors": {
        "read": {"type": "GetFile", "primary_only": true, "properties": {"Input Directory": "#{dir}/in", "Batch Size": 1}},
        "end": {"type": "Funnel", "disabled": true}},
      "connections": [{"from": "read", "on": "success", "to": "end"}]})",
                             3, seed);
    cluster.sources = Sources::run;
    std::vector<std::string> files;
    while (files.size() < 60) {
      files.push_back(std::to_string(files.size()));
      cluster.directory.write("in/" + files.back(), files.back());
    }
    meet_trouble(cluster, random);
    EXPECT_THAT(contents(cluster.finish()), UnorderedElementsAreArray(files)) << cluster.log.str();
    EXPECT_TRUE(std::filesystem::is_empty(cluster.directory / "in"));
  });
}

/// Sends one flowfile to a node that takes it, and returns false if there is none.
bool feed(SimulatedCluster& cluster, std::mt19937_64& random, const char* processor, const std::string& content) {
  const std::vector<MemberId> members = cluster.members();
  const MemberId member = members[random() % members.size()];
  if (cluster.view().members.at(member).drains_to) return false;
  cluster.engine(member).send(processor, {{{{"key", content}}, content}});
  return cluster.engine(member).settle();
}

TEST(RandomClusters, EachSignalLetsOneWaiterThroughWhereverTheyMeet) {
  for_each_seed(25, [](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimulatedCluster cluster(R"({"processors": {
        "notify": {"type": "Notify", "properties": {"Release Signal Identifier": "gate"}},
        "wait": {"type": "Wait", "properties": {"Release Signal Identifier": "gate", "Expiration Duration": "100 days"}},
        "end": {"type": "Funnel", "disabled": true}},
      "connections": [{"from": "wait", "on": "success", "to": "end"}]})",
                             3, seed);
    std::size_t waiters = 0;
    std::size_t signals = 0;
    meet_trouble(cluster, random, [&] {
      waiters += feed(cluster, random, "wait", "waiter") ? 1 : 0;
      if (random() % 3 > 0) signals += feed(cluster, random, "notify", "") ? 1 : 0;
    });
    EXPECT_EQ(contents(cluster.finish()), std::vector<std::string>(std::min(waiters, signals), "waiter"));
    std::size_t parked = 0;
    for (const MemberId member : cluster.members()) parked += cluster.engine(member).parked().size();
    EXPECT_EQ(parked, waiters - std::min(waiters, signals));
  });
}

TEST(RandomClusters, TheMapCacheSeesEachKeyOnce) {
  for_each_seed(25, [](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimulatedCluster cluster(R"({"processors": {
        "in": {"type": "Funnel"},
        "detect": {"type": "DetectDuplicate", "properties": {"Cache Entry Identifier": "${key}"}},
        "end": {"type": "Funnel", "disabled": true}},
      "connections": [{"from": "in", "on": "success", "to": "detect"},
                      {"from": "detect", "on": "non-duplicate", "to": "end"}]})",
                             3, seed);
    std::set<std::string> keys;
    meet_trouble(cluster, random, [&] {
      if (const std::string key = std::to_string(random() % 4); feed(cluster, random, "in", key)) keys.insert(key);
    });
    EXPECT_THAT(contents(cluster.finish()), UnorderedElementsAreArray(keys));
    EXPECT_THAT(cluster.leftovers(), IsEmpty());
  });
}

}  // namespace
}  // namespace sluice::testing
