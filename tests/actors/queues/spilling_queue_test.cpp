#include <atomic>
#include <numeric>

#include <sluice/actors/queues/spilling_queue.hpp>

#include "tests/actors/stored_queue.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Serials counting_to(std::size_t count) {
  Serials serials(count);
  std::iota(serials.begin(), serials.end(), 0);
  return serials;
}

/// The test plays the committer and the queue's actor. Each entry has one flowfile, and two fit in memory.
class SpillingQueueAlone : public StoredQueue {
 protected:
  static constexpr queues::SpillingQueue::Limits limits{2, mebibytes(1).bytes};

  void tell(const store::QueueEntry& entry) {
    lane.add(entry, group.last_sequence());
    lane.catch_up(group.last_sequence());
  }

  void push(std::uint64_t first, std::uint64_t count = 1) {
    for (std::uint64_t serial = first; serial < first + count; ++serial) tell(deliver(group, batch_of(serial)));
  }

  void finish(const store::QueueEntry& entry) {
    transactions::Transaction transaction = finishing(entry);
    group.add(transaction);
    lane.finish(entry.key, group.last_sequence());
  }

  void sync() {
    write(group);
    committed = group.last_sequence();
  }

  store::QueueEntry take() {
    if (lane.front() == nullptr) throw Error("the queue is empty");
    return lane.take_front();
  }

  Serials take_all() {
    Batch all;
    while (lane.front() != nullptr) all.append(*lane.take_front().batch);
    return serials_in(all);
  }

  commit::CommitGroup group{0};
  std::atomic<std::uint64_t> committed = 0;
  queues::SpillingQueue lane{store, queue.records, store::QueueEntry::ready_lane, limits, committed};
};

TEST_F(SpillingQueueAlone, KeepsOnlyItsHeadInMemoryAndReadsTheRestBackInOrder) {
  ASSERT_EQ(lane.front(), nullptr);
  push(0, 50);
  EXPECT_EQ(lane.entries_in_memory(), 2U);
  sync();
  EXPECT_FALSE(lane.forget_committed());

  Batch all;
  while (lane.front() != nullptr) {
    EXPECT_LE(lane.entries_in_memory(), limits.count + 1);
    all.append(*lane.take_front().batch);
  }
  EXPECT_EQ(serials_in(all), counting_to(50));
}

TEST_F(SpillingQueueAlone, HoldsSpilledEntriesUntilTheStoreHasThem) {
  push(0, 5);
  sync();
  push(5, 5);
  EXPECT_TRUE(lane.forget_committed());
  EXPECT_EQ(take_all(), counting_to(10));
}

TEST_F(SpillingQueueAlone, KeepsOneEntryThatIsOverItsLimits) {
  ASSERT_EQ(lane.front(), nullptr);
  tell(deliver(group, batch_of(0, 10)));
  EXPECT_EQ(lane.entries_in_memory(), 1U);
  EXPECT_EQ(take_all(), counting_to(10));
}

TEST_F(SpillingQueueAlone, DoesNotReadAnEntryThatIsSyncedBeforeItIsToldOfIt) {
  const store::QueueEntry entry = deliver(group, batch_of(7));
  sync();
  EXPECT_EQ(lane.front(), nullptr);
  tell(entry);
  EXPECT_THAT(take_all(), ElementsAre(7));
}

TEST_F(SpillingQueueAlone, DoesNotRepeatEntriesThatAreTakenOrFinishedButStillStored) {
  push(0, 4);
  sync();
  take();
  finish(take());
  lane.reload(limits);
  EXPECT_EQ(stored(), counting_to(4));
  EXPECT_THAT(take_all(), ElementsAre(2, 3));
}

TEST_F(SpillingQueueAlone, PutsAnEntryThatComesBackInItsOldPlace) {
  push(0, 6);
  sync();
  const store::QueueEntry first = take();
  finish(take());
  tell(first);
  EXPECT_THAT(take_all(), ElementsAre(0, 2, 3, 4, 5));
}

TEST_F(SpillingQueueAlone, FindsEntriesThatOthersStoredDuringAPause) {
  ASSERT_EQ(lane.front(), nullptr);
  deliver(group, batch_of(3));
  sync();
  lane.reload(limits);
  EXPECT_THAT(take_all(), ElementsAre(3));
}

TEST_F(SpillingQueueAlone, TakesPickedEntriesFromMemoryFromTheStoreAndFromTheUnsynced) {
  ASSERT_EQ(lane.front(), nullptr);
  push(0, 6);
  sync();
  push(6, 2);

  Batch picked;
  const auto is_odd = [](const store::QueueEntry& entry) { return serials_in(*entry.batch).at(0) % 2 == 1; };
  for (std::optional<std::string> from = ""; from;) {
    for (const store::QueueEntry& entry : lane.take_if(from, is_odd)) picked.append(*entry.batch);
  }
  EXPECT_THAT(serials_in(picked), ::testing::UnorderedElementsAre(1, 3, 5, 7));
  EXPECT_THAT(take_all(), ElementsAre(0, 2, 4, 6));
}

TEST_F(SpillingQueueAlone, LeavesTheOtherLaneAlone) {
  transactions::Transaction transaction;
  transaction.deliver(queue, batch_of(0), {}, environment.now());
  group.add(transaction);
  sync();
  lane.reload(limits);
  EXPECT_THAT(stored(), ElementsAre(0));
  EXPECT_THAT(take_all(), IsEmpty());
}

}  // namespace
}  // namespace sluice::testing
