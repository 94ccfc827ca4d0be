// Wait, Notify and AwaitDescendants on siblings that each have a key and attributes of their own.

#include <algorithm>
#include <random>
#include <span>

#include <gmock/gmock.h>

#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

/// A line is a key, and perhaps a comma and a `note`. The lines sent to `park` wait, and those sent to `tell` notify.
std::string keyed_flow(const std::string& wait_properties = {}) {
  return R"json({"processors": {
    "park": {"type": "SplitText", "properties": {"Line Split Count": 1}},
    "tell": {"type": "SplitText", "properties": {"Line Split Count": 1}},
    "read-waiter": {"type": "ExtractText", "properties": {"id": "^([^,]+)", "note": ",(.+)"}},
    "read-signal": {"type": "ExtractText", "properties": {"id": "^([^,]+)", "note": ",(.+)"}},
    "notify": {"type": "Notify", "properties": {"Release Signal Identifier": "${id}", "Attribute Cache Regex": "note"}},
    "wait": {"type": "Wait", "properties": {)json" +
         wait_properties + R"("Release Signal Identifier": "${id}"}}},
    "connections": [{"from": "park", "on": "splits", "to": "read-waiter"}, {"from": "read-waiter", "on": "matched", "to": "wait"},
                    {"from": "tell", "on": "splits", "to": "read-signal"}, {"from": "read-signal", "on": "matched", "to": "notify"}]})";
}

std::vector<std::string> keys(int count, std::uint64_t seed = 0) {
  std::vector<std::string> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number) all.push_back(std::to_string(number));
  if (seed != 0) std::ranges::shuffle(all, std::mt19937_64(seed));
  return all;
}

std::string lines(std::span<const std::string> keys, bool with_notes = false) {
  std::string text;
  for (const std::string& key : keys) text.append(key).append(with_notes ? ",for " + key : "").append("\n");
  return text;
}

std::vector<std::string> values(const std::vector<Input>& flowfiles, const std::string& name) {
  std::vector<std::string> all;
  all.reserve(flowfiles.size());
  for (const Input& flowfile : flowfiles)
    all.push_back(flowfile.attributes.contains(name) ? flowfile.attributes.at(name) : "-");
  return all;
}

void expect_own_notes(const std::vector<Input>& released) {
  for (const Input& flowfile : released) {
    ASSERT_EQ(flowfile.attributes.at("id"), flowfile.content);
    ASSERT_EQ(flowfile.attributes.at("note"), "for " + flowfile.content);
    ASSERT_EQ(flowfile.attributes.at("wait.counter.total"), "1");
  }
}

TEST(KeyedSignals, WaitersLeaveInTheOrderOfTheirNotificationsWithTheirOwnAttributesAcrossCrashes) {
  SimulatedFlow run(keyed_flow());
  const std::vector<std::string> told = keys(2500, 1);
  run.feed("park", {}, lines(keys(2500)));
  for (const auto& [first, count] : {std::pair(0U, 1000U), {1000U, 3U}, {1003U, 1400U}, {2403U, 97U}}) {
    run.crash();
    EXPECT_THAT(run.engine().parked(), SizeIs(told.size() - first));
    run.feed("tell", {}, lines(std::span(told).subspan(first, count), true));
  }
  EXPECT_EQ(run.contents("wait.success"), told);
  expect_own_notes(run.passed["wait.success"]);
  EXPECT_EQ(run.engine().statistics().remaining, 0U);
}

TEST(KeyedSignals, NotificationsThatComeFirstAreEachSpentOnce) {
  SimulatedFlow run(keyed_flow());
  run.feed("tell", {}, lines(keys(1500, 2), true));
  run.crash();
  run.feed("park", {}, lines(keys(1500)));
  run.feed("park", {}, lines(keys(1500)));
  EXPECT_EQ(run.contents("wait.success"), keys(1500));
  expect_own_notes(run.passed["wait.success"]);
  EXPECT_THAT(run.engine().parked(), SizeIs(1500));
}

TEST(KeyedSignals, OnlyThoseThatAreLeftExpire) {
  SimulatedFlow run(keyed_flow());
  run.feed("park", {}, lines(keys(5)));
  run.feed("tell", {}, "3\n0\n");
  run.simulation.advance(11min);
  EXPECT_THAT(run.contents("wait.expired"), ElementsAre("1", "2", "4"));
  run.feed("tell", {}, "1\n");
  EXPECT_THAT(run.contents("wait.success"), ElementsAre("3", "0"));
}

TEST(KeyedSignals, EachSiblingKeepsItsOwnValueOrGetsTheSignals) {
  for (const bool is_parked : {true, false}) {
    SimulatedFlow run(R"json({"processors": {
      "split": {"type": "SplitText", "properties": {"Line Split Count": 1}},
      "read": {"type": "ExtractText", "properties": {"any": "(.)", "note": ",(.+)", "wait.missing.fragments": "(c)"}},
      "notify": {"type": "Notify", "properties": {"Release Signal Identifier": "s", "Attribute Cache Regex": "note"}},
      "wait": {"type": "Wait", "properties": {"Release Signal Identifier": "s", "Releasable FlowFile Count": 0}}},
      "connections": [{"from": "split", "on": "splits", "to": "read"}, {"from": "read", "on": "matched", "to": "wait"}]})json");
    if (!is_parked) run.feed("notify", {{"note", "copied"}});
    run.feed("split", {}, "a,1\nb\nc,3\nd\n");
    run.feed("notify", {{"note", "copied"}});
    EXPECT_THAT(values(run.passed["wait.success"], "note"), ElementsAre("1", "copied", "3", "copied"));
    EXPECT_THAT(values(run.passed["wait.success"], "wait.missing.fragments"), ElementsAre("-", "-", "-", "-"));
  }
}

TEST(KeyedSignals, ThoseThatOneCommitHasNoRoomForLeaveInTheNext) {
  SimulatedFlow run(keyed_flow());
  run.feed("park", {{"large", std::string(100'000, 'x')}}, lines(keys(400)));
  run.feed("tell", {}, lines(keys(400)));
  EXPECT_EQ(values(run.passed["wait.success"], "id"), keys(400));
  EXPECT_THAT(run.engine().parked(), IsEmpty());
}

TEST(Descendants, EachSiblingAddsItsOwnRecordCount) {
  SimulatedFlow run(R"json({"processors": {
    "await": {"type": "AwaitDescendants"},
    "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
    "read": {"type": "ExtractText", "terminate": ["matched"], "properties": {"any": "(.)", "record.count": "([0-9]+)"}}},
    "connections": [{"from": "await", "on": "work", "to": "split"}, {"from": "split", "on": "splits", "to": "read"}]})json");
  run.feed("await", {}, "none\n1\n20\n300\n");
  EXPECT_THAT(values(run.passed["await.success"], "descendants.read.matched.record.count"), ElementsAre("321"));
}

TEST(Descendants, SiblingsThatWaitTogetherLeaveOneByOneWithTheirOwnCounts) {
  SimulatedFlow run(R"json({"processors": {
    "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
    "read": {"type": "ExtractText", "properties": {"id": "(.+)"}},
    "await": {"type": "AwaitDescendants", "properties": {"Expiration Duration": "5 min"}},
    "wait": {"type": "Wait", "terminate": ["success"], "properties": {"Release Signal Identifier": "${id}"}},
    "notify": {"type": "Notify", "properties": {"Release Signal Identifier": "${id}"}}},
    "connections": [{"from": "split", "on": "splits", "to": "read"}, {"from": "read", "on": "matched", "to": "await"},
                    {"from": "await", "on": "work", "to": "wait"}]})json");
  run.feed("split", {}, lines(keys(300)));
  for (const char* id : {"255", "299", "0", "7"}) {
    run.feed("notify", {{"id", id}});
    run.crash();
  }
  EXPECT_THAT(values(run.passed["await.success"], "id"), ElementsAre("255", "299", "0", "7"));
  EXPECT_THAT(run.contents("await.success"), ElementsAre("255", "299", "0", "7"));
  EXPECT_THAT(values(run.passed["await.success"], "descendants.wait.success"), ::testing::Each("1"));
  EXPECT_THAT(run.engine().parked(), SizeIs(2 * 296));
  run.simulation.advance(6min);
  EXPECT_THAT(values(run.passed["await.expired"], "id"), SizeIs(296));
  EXPECT_EQ(values(run.passed["await.expired"], "id"), run.contents("await.expired"));
  EXPECT_THAT(run.engine().parked(), SizeIs(296));
}

TEST(Descendants, ALoopOfWaitsIsRefusedWhenTheyNestTooDeep) {
  SimulatedFlow run(R"({"processors": {"await": {"type": "AwaitDescendants", "terminate": ["success", "failure"]}},
    "connections": [{"from": "await", "on": "work", "to": "await"}]})");
  run.feed("await");
  run.simulation.advance(5min);
  EXPECT_THAT(run.passed["await.work"], SizeIs(256));
  EXPECT_THAT(run.passed["await.failure"], SizeIs(256 + 1));  // the waits, and the flowfile that was refused
  run.stop();
  const std::vector<DeadLetter> dead = run.engine().dead_letters();
  ASSERT_THAT(dead, SizeIs(1));
  EXPECT_THAT(dead[0].reason, HasSubstr("may nest at most 256 deep"));
}

TEST(Descendants, ABundleOfManyWaitsMayEnterAnother) {
  SimulatedFlow run(R"({"processors": {"outer": {"type": "AwaitDescendants"}, "inner": {"type": "AwaitDescendants"},
    "merge": {"type": "MergeContent", "terminate": ["original"],
              "properties": {"Minimum Number of Entries": 300, "Maximum Number of Entries": 300}}},
    "connections": [{"from": "outer", "on": "work", "to": "merge"}, {"from": "merge", "on": "merged", "to": "inner"}]})");
  run.engine().send("outer", std::vector<Input>(300));
  run.engine().settle();
  EXPECT_THAT(run.passed["inner.work"], SizeIs(1));
}

}  // namespace
}  // namespace sluice::testing
