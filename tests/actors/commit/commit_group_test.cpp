#include <sluice/actors/commit/commit_group.hpp>

#include "tests/actors/stored_queue.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using transactions::Transaction;

class CommitGroupAlone : public StoredQueue {
 protected:
  void add(Transaction transaction) { group.add(transaction); }

  /// Takes the next `count` flowfiles of the entry, but not its last.
  void take_part(store::QueueEntry& entry, std::size_t count) {
    Transaction transaction;
    const store::Cursor next{entry.cursor.taken + count};
    transaction.progress.push_back(
        {&queue, entry.key, entry.batch->part(entry.cursor.taken, count), next, entry.cursor.taken > 0});
    entry.cursor = next;
    group.add(transaction);
  }

  bool has_records_of(const store::QueueEntry& entry) const {
    return store.get(queue.records.entry_key(entry.key)) || store.get(queue.records.cursor_key(entry.key));
  }

  commit::CommitGroup group{0};
};

TEST_F(CommitGroupAlone, StoresNothingBeforeTheCommitAndThenAllInOrder) {
  EXPECT_TRUE(group.is_empty());
  deliver(group, batch_of(5, 2));
  deliver(group, batch_of(1));
  EXPECT_FALSE(group.is_empty());
  EXPECT_EQ(queue.count.load(), 3U);
  EXPECT_THAT(stored(), IsEmpty());

  write(group);
  EXPECT_THAT(stored(), ElementsAre(5, 6, 1));
  EXPECT_EQ(store::read_totals(store).at(queue.name).load.count, 3U);
  EXPECT_EQ(store::read_last_sequence(store), group.last_sequence());
}

TEST_F(CommitGroupAlone, NumbersEntriesAfterThoseOfTheGroupBefore) {
  const store::QueueEntry first = deliver(group, batch_of(0));
  write(group);
  const store::QueueEntry second = deliver(group, batch_of(1));
  EXPECT_GT(second.sequence(), store::read_last_sequence(store));
  EXPECT_GT(second.key, first.key);
}

TEST_F(CommitGroupAlone, ForgetsAnEntryThatIsMadeAndUsedUpWithinIt) {
  store::QueueEntry entry = deliver(group, batch_of(0, 100));
  take_part(entry, 40);
  EXPECT_GT(group.memory_bytes(), 0U);
  add(finishing(entry));
  EXPECT_EQ(group.memory_bytes(), 0U);
  EXPECT_EQ(queue.count.load(), 0U);
  EXPECT_EQ(queue.peak_count.load(), 100U);

  write(group);
  EXPECT_FALSE(has_records_of(entry));
  EXPECT_THAT(store::read_totals(store), IsEmpty());
}

TEST_F(CommitGroupAlone, CountsOnceWhatSeveralValuesShare) {
  const Batch all = batch_of(0, 5000);
  std::vector<store::QueueEntry> parts;
  parts.reserve(50);
  for (std::size_t first = 0; first < all.size(); first += 100) parts.push_back(deliver(group, all.part(first, 100)));
  EXPECT_GT(group.memory_bytes(), all.size() * sizeof(Row));
  EXPECT_LT(group.memory_bytes(), 2 * all.memory_bytes());
  for (const store::QueueEntry& entry : parts) add(finishing(entry));
  EXPECT_EQ(group.memory_bytes(), 0U);
}

TEST_F(CommitGroupAlone, StoresACursorForAPartlyTakenEntryAndErasesBothAtItsEnd) {
  store::QueueEntry entry = deliver(group, batch_of(0, 4));
  write(group);
  take_part(entry, 1);
  take_part(entry, 1);
  write(group);
  EXPECT_THAT(stored(), ElementsAre(2, 3));
  EXPECT_EQ(store::read_totals(store).at(queue.name).load.count, 2U);

  add(finishing(entry));
  write(group);
  EXPECT_FALSE(has_records_of(entry));
}

TEST_F(CommitGroupAlone, StoresTheDepthsAsTheyWereWhenItWasSealed) {
  deliver(group, batch_of(0));
  group.seal();
  commit::CommitGroup next(group.last_sequence());
  deliver(next, batch_of(1, 10));

  provenance::EventLog log(store, environment, &settings, {});
  group.commit(log);
  EXPECT_EQ(queue.count.load(), 11U);
  EXPECT_EQ(store::read_totals(store).at(queue.name).load.count, 1U);
}

TEST_F(CommitGroupAlone, KeepsTheLastChangeOfATablesKeyAndTellsTheTableOfTheCommit) {
  const auto is_committed = std::make_shared<std::atomic<bool>>(false);
  for (const char* value : {"old", "new"}) {
    Transaction transaction;
    store::StagedChanges& staged = transaction.tables.emplace_back();
    staged.changes[store::state_prefix("p", "T")] = StoredValue{value};
    staged.committed = is_committed;
    add(std::move(transaction));
  }
  EXPECT_FALSE(*is_committed);
  write(group);
  EXPECT_TRUE(*is_committed);
  EXPECT_EQ(store.get(store::state_prefix("p", "T")).value().bytes, "new");
}

TEST_F(CommitGroupAlone, FinishesAnEntryThoughTheStoredDepthIsTooLow) {
  const store::QueueEntry entry = deliver(group, batch_of(0, 3));
  write(group);
  queue.count = 1;
  add(finishing(entry));
  write(group);
  EXPECT_FALSE(has_records_of(entry));
}

using CommitGroupDeathTest = CommitGroupAlone;

TEST_F(CommitGroupDeathTest, AbortsRatherThanFinishAnEntryTwice) {
  const store::QueueEntry entry = deliver(group, batch_of(0));
  add(finishing(entry));
  EXPECT_DEATH(add(finishing(entry)), "found != ");
}

}  // namespace
}  // namespace sluice::testing
