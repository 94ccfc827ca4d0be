// The DescendantTracker alone, on a table in memory. Each test reports moves as the engine's transactions would.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <sluice/flows/model/wait_id.hpp>
#include <sluice/flows/waiting/descendants/descendant_tracker.hpp>

#include "tests/support/memory_table.hpp"

namespace sluice::waiting {
namespace {

using namespace std::chrono_literals;
using sluice::testing::MemoryTable;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using Effects = DescendantTracker::Effects;

const TimePoint start{1000s};
const Uuid first_wait{1, 1};
const QueueName work{QueueName::Kind::connection, "await -> work"};
const QueueName to_merge{QueueName::Kind::connection, "work -> merge"};
const QueueName bins{QueueName::Kind::parked, "merge"};
const QueueName transit{QueueName::Kind::transit, "1 -> 2"};

/// Only `to_merge` and `work` lead to the merge.
DescendantTracker::Paths paths() {
  return {[](const std::string& processor) { return processor == "merge"; },
          [](const QueueName& queue, const std::string&) { return queue == work || queue == to_merge; }};
}

Batch batch_of(std::size_t count, Traits traits = {}) {
  return Batch({std::make_shared<Traits>(std::move(traits)), std::make_shared<std::vector<Row>>(count), 0, count});
}

Batch descendants_of(const Uuid& wait, std::size_t count, Traits traits = {}) {
  traits.awaited_by = std::make_shared<std::vector<Uuid>>(1, wait);
  return batch_of(count, std::move(traits));
}

/// The attributes of the only flowfile that was released, and the relationship that it took.
AttributeMap released(const Effects& effects) {
  if (effects.releases.size() != 1) return {{"releases", std::to_string(effects.releases.size())}};
  AttributeMap attributes = effects.releases.front().flowfiles[0].attributes();
  attributes["relationship"] = effects.releases.front().relationship;
  return attributes;
}

/// Parks a flowfile, and puts its copy into the queue `work`.
void begin(DescendantTracker& tracker, const Uuid& wait, const std::vector<std::string>& ignored_failures = {}) {
  tracker.begin("await", ignored_failures, {wait, batch_of(1).groups().front(), 60s}, start);
  tracker.move(work, descendants_of(wait, 1), 1);
  EXPECT_THAT(tracker.apply_changes().releases, IsEmpty());
}

/// The batch leaves the queue and the flow.
void finish(DescendantTracker& tracker, const QueueName& queue, const Batch& batch) {
  tracker.move(queue, batch, -1);
  tracker.end({"write", "success"}, batch, false, 1);
}

class DescendantTrackerTest : public ::testing::Test {
 protected:
  MemoryTable table;
  DescendantTracker tracker{table, paths()};
};

TEST_F(DescendantTrackerTest, ReleasesWhenTheLastFragmentEndsAndLeavesNothingStored) {
  begin(tracker, first_wait);
  tracker.move(work, descendants_of(first_wait, 1), -1);
  tracker.move(to_merge, descendants_of(first_wait, 3), 1);
  EXPECT_THAT(tracker.apply_changes().releases, IsEmpty());
  finish(tracker, to_merge, descendants_of(first_wait, 2));
  EXPECT_THAT(tracker.apply_changes().releases, IsEmpty());

  finish(tracker, to_merge, descendants_of(first_wait, 1));
  const Effects effects = tracker.apply_changes();
  EXPECT_THAT(released(effects), ElementsAre(Pair("descendants.write.success", "3"), Pair("relationship", "success")));
  EXPECT_EQ(effects.unparked.size(), 1);
  EXPECT_TRUE(tracker.is_empty());
}

TEST_F(DescendantTrackerTest, ANewTrackerGoesOnFromTheTable) {
  begin(tracker, first_wait);
  DescendantTracker restarted(table, paths());
  finish(restarted, work, descendants_of(first_wait, 1));
  EXPECT_EQ(released(restarted.apply_changes())["relationship"], "success");
}

TEST_F(DescendantTrackerTest, SumsTheRecordCounts) {
  begin(tracker, first_wait);
  FlowFile counted = batch_of(1).flowfiles().front();
  counted.set("record.count", "7");
  tracker.move(work, descendants_of(first_wait, 2), 1);
  finish(tracker, work, descendants_of(first_wait, 3, *counted.traits()));
  EXPECT_EQ(released(tracker.apply_changes())["descendants.write.success.record.count"], "21");
}

TEST_F(DescendantTrackerTest, ADeadLetterFailsTheWaitUnlessItIsReplayedInTime) {
  for (const bool is_replayed : {false, true}) {
    begin(tracker, first_wait);
    const Batch one = descendants_of(first_wait, 1);
    const FailureCause cause{"parse", "failure", "bad row", start};
    tracker.end(cause, one, true, 1);
    EXPECT_THAT(tracker.apply_changes().releases, IsEmpty());
    if (is_replayed) tracker.end(cause, one, true, -1);
    finish(tracker, work, one);
    AttributeMap attributes = released(tracker.apply_changes());
    EXPECT_EQ(attributes["relationship"], is_replayed ? "success" : "failure");
    EXPECT_EQ(attributes["descendants.failure.reason"], is_replayed ? "" : "bad row");
  }
}

TEST_F(DescendantTrackerTest, AFailureRelationshipFailsTheWaitUnlessTheWaitIgnoresIt) {
  const FailureMark mark{first_wait, std::make_shared<FailureCause>(FailureCause{"unzip", "failure", "no", start})};
  const Batch marked = descendants_of(first_wait, 1, {.failures = std::make_shared<std::vector<FailureMark>>(1, mark)});
  for (const std::string ignored : {"other.failure", "unzip.failure"}) {
    begin(tracker, first_wait, {ignored});
    finish(tracker, work, marked);
    EXPECT_EQ(released(tracker.apply_changes())["relationship"], ignored == "unzip.failure" ? "success" : "failure");
  }
}

TEST_F(DescendantTrackerTest, ExpiresAtTheDeadlineAndThenIgnoresTheStragglers) {
  begin(tracker, first_wait);
  EXPECT_EQ(tracker.next_deadline({}), start + 60s);
  EXPECT_THAT(tracker.expire({}, start + 59s).releases, IsEmpty());
  EXPECT_THAT(released(tracker.expire({}, start + 60s)),
              ElementsAre(Pair("descendants.stragglers", "1 in queue await -> work"), Pair("relationship", "expired")));

  finish(tracker, work, descendants_of(first_wait, 1));
  EXPECT_THAT(tracker.apply_changes().releases, IsEmpty());
  EXPECT_TRUE(tracker.is_empty());
}

TEST_F(DescendantTrackerTest, ReleasesACrowdInBoundedPartsAndAllAsSuccesses) {
  constexpr std::uint64_t waits = 1500;
  for (std::uint64_t number = 0; number < waits; ++number) begin(tracker, {1, number});
  for (std::uint64_t number = 0; number < waits; ++number) finish(tracker, work, descendants_of({1, number}, 1));
  const std::size_t at_once = tracker.apply_changes().releases.size();
  EXPECT_LT(at_once, waits);

  const Effects rest = tracker.expire({}, start);
  EXPECT_EQ(at_once + rest.releases.size(), waits);
  EXPECT_THAT(rest.releases, ::testing::Each(::testing::Field(&Release::relationship, "success")));
  EXPECT_TRUE(tracker.is_empty());
}

TEST_F(DescendantTrackerTest, TellsAMergeWhenTheSplitIsCompleteAndNoMoreFragmentsCanReachIt) {
  const Uuid split{2, 2};
  const Uuid parent{3, 3};
  const Traits fragment{.split = std::make_shared<Split>(Split{.id = split, .is_followed = true}), .is_fragment = true};
  tracker.open_split({LineageOrigin::Kind::split, split, parent, true});
  tracker.move(bins, batch_of(2, fragment), 1);
  EXPECT_THAT(tracker.apply_changes().exhausted, IsEmpty());
  tracker.move(work, batch_of(1, fragment), 1);
  tracker.close_split(parent);
  EXPECT_THAT(tracker.apply_changes().exhausted, IsEmpty());

  const QueueName rejected{QueueName::Kind::connection, "work -> log"};
  tracker.move(work, batch_of(1, fragment), -1);
  tracker.move(rejected, batch_of(1, fragment), 1);
  EXPECT_THAT(tracker.apply_changes().exhausted, ElementsAre(Pair("merge", split)));

  tracker.move(rejected, batch_of(1, fragment), -1);
  EXPECT_THAT(tracker.apply_changes().exhausted, IsEmpty());
  tracker.move(bins, batch_of(2, fragment), -1);
  tracker.apply_changes();
  EXPECT_TRUE(tracker.is_empty());
}

/// A wait that began on member 1.
class DescendantTrackerInACluster : public ::testing::Test {
 protected:
  const Uuid wait = wait_id(first_wait, 1);
  const Batch one = descendants_of(wait, 1);
  MemoryTable home_table;
  MemoryTable other_table;
  DescendantTracker home{home_table, paths(), 1};
  DescendantTracker other{other_table, paths(), 2};
};

TEST_F(DescendantTrackerInACluster, TheHomeWaitsForTheChangesOfTheOtherNode) {
  begin(home, wait);
  home.move(work, one, -1);
  home.move(transit, one, 1);
  EXPECT_THAT(home.apply_changes().releases, IsEmpty());

  other.move(transit, one, -1);
  other.move(to_merge, one, 1);
  home.add_remote_changes(other.apply_changes().remote_changes.at(1));
  EXPECT_THAT(home.apply_changes().releases, IsEmpty());

  finish(other, to_merge, one);
  home.add_remote_changes(other.apply_changes().remote_changes.at(1));
  EXPECT_EQ(released(home.apply_changes())["descendants.write.success"], "1");
  EXPECT_TRUE(home.is_empty() && other.is_empty());
}

TEST_F(DescendantTrackerInACluster, ADrainMovesTheWaitAndLaterChangesFollowIt) {
  begin(home, wait);
  DescendantTracker draining(home_table, paths(), 1, 2);
  std::string position;
  const auto taken = draining.take_ancestor(position);
  ASSERT_TRUE(taken);
  EXPECT_TRUE(draining.is_empty());
  other.adopt(wait, taken->second, taken->first.flowfile);

  finish(draining, work, one);
  other.add_remote_changes(draining.apply_changes().remote_changes.at(2));
  EXPECT_EQ(released(other.apply_changes())["relationship"], "success");
}

}  // namespace
}  // namespace sluice::waiting
