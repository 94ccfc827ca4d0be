#include <atomic>
#include <optional>

#include <spdlog/logger.h>

#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/host/simulation.hpp>

#include "tests/actors/stored_queue.hpp"

namespace sluice::testing {
namespace {

using commit::Committer;
using std::chrono::milliseconds;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using transactions::Transaction;

/// Stands in for the actor of a queue, and keeps what the committer tells it.
struct RecordingQueue final : transactions::QueueProtocol {
  void on(Update update) override { updates.push_back(std::move(update)); }
  void on(host::Start) override {}
  void on(host::Stop) override {}
  void on(Demand /*demand*/) override {}
  void on(Refund /*refund*/) override {}
  void on(ConsumerRunning /*consumer*/) override {}

  std::vector<Update> updates;
};

/// The committer and its disk worker run on a simulation, so nothing happens unless the test lets it.
class CommitterAlone : public StoredQueue {
 protected:
  CommitterAlone() {
    flow.settings = settings;
    queue.actor = {consumer, consumer_mailbox};
    start(mebibytes(1).bytes);
  }

  void start(std::size_t max_pending_bytes) {
    committer.emplace(Committer::Context{flow, topology, store, simulation.environment(), actors, metrics, gate, logger,
                                         troubles, committed, max_pending_bytes, no_observer,
                                         [this](const auto& messages) { outbound.push_back(messages); }});
  }

  template <class Message>
  void send(Message message) {
    committer->address().send(std::move(message));
  }

  /// Lets the actors handle all their messages, while the clock stands still.
  void run() { simulation.advance({}); }

  std::uint64_t commits() { return metrics.snapshot({}).commits; }

  Flow flow;
  const store::Topology topology;
  const transactions::QueueStates no_queues{topology, store};
  commit::GroupConcurrencyGate gate{flow, no_queues, {}};
  metrics::FlowMetrics metrics;
  spdlog::logger logger{"test"};
  session::TroubleList troubles;
  const std::function<void(const Passage&)> no_observer;
  std::atomic<std::uint64_t> committed = 0;
  std::vector<std::map<MemberId, std::uint64_t>> outbound;

  host::Simulation simulation{TimePoint(std::chrono::hours(1))};
  const host::ActorSystem system{nullptr, &simulation, 0};
  host::ActorGroup actors{system, {}};
  RecordingQueue consumer;
  host::Mailbox consumer_mailbox{actors, host::Thread::pooled};
  std::optional<Committer> committer;
};

TEST_F(CommitterAlone, HandsEntriesToTheirQueueInOrderBeforeTheyAreSynced) {
  send(delivering(batch_of(0)));
  send(delivering(batch_of(1)));
  run();
  ASSERT_EQ(consumer.updates.size(), 2U);
  EXPECT_THAT(serials_in(*consumer.updates[0].entries.at(0).batch), ElementsAre(0));
  EXPECT_LT(consumer.updates[0].sequence, consumer.updates[1].sequence);
  EXPECT_GT(consumer.updates[0].sequence, committed.load());
  EXPECT_THAT(stored(), IsEmpty());
  EXPECT_FALSE(committer->is_all_synced());
}

TEST_F(CommitterAlone, GathersFor50MillisecondsIntoOneCommitWhileNoOneWaits) {
  send(delivering(batch_of(0)));
  simulation.advance(milliseconds(49));
  send(delivering(batch_of(1)));
  run();
  EXPECT_EQ(commits(), 0U);

  simulation.advance(milliseconds(1));
  EXPECT_EQ(commits(), 1U);
  EXPECT_THAT(stored(), ElementsAre(0, 1));
  EXPECT_EQ(committed.load(), consumer.updates.at(1).sequence);
  EXPECT_TRUE(committer->is_all_synced());

  simulation.advance(std::chrono::hours(1));
  EXPECT_EQ(commits(), 1U);
}

TEST_F(CommitterAlone, CommitsAtOnceForAnUrgentTransactionAndCallsBackAfterTheSync) {
  Serials stored_at_call;
  send(delivering(batch_of(0)));
  Transaction urgent = delivering(batch_of(1));
  urgent.on_committed = [&] { stored_at_call = stored(); };
  send(std::move(urgent));
  run();
  EXPECT_THAT(stored_at_call, ElementsAre(0, 1));
}

TEST_F(CommitterAlone, LetsAWaiterThatIsNotUrgentWaitUntilTheFlowStalls) {
  bool is_called = false;
  send(delivering(batch_of(0)));
  send(Committer::AwaitCommit{[&] { is_called = true; }, false});
  run();
  EXPECT_FALSE(is_called);
  send(host::Stalled{});
  run();
  EXPECT_TRUE(is_called);
}

TEST_F(CommitterAlone, MakesNoCommitOfItsOwnBetweenThoseOfAStreamThatIsAwaited) {
  std::uint64_t serial = 0;
  const auto post_and_follow_up = [&] {
    Transaction awaited = delivering(batch_of(serial++));
    awaited.on_committed = [] {};
    send(std::move(awaited));
    run();
    send(delivering(batch_of(serial++)));
    committer->address().send(host::Stalled{});
    run();
  };
  for (int round = 0; round < 10; ++round) post_and_follow_up();
  const std::uint64_t before = commits();
  for (int round = 0; round < 10; ++round) post_and_follow_up();
  EXPECT_EQ(commits() - before, 10U);
  EXPECT_EQ(stored().size(), serial - 1);

  simulation.advance(milliseconds(20));
  EXPECT_EQ(stored().size(), serial);
}

TEST_F(CommitterAlone, AnswersAWaiterWithoutACommitIfAllIsSynced) {
  bool is_called = false;
  send(Committer::AwaitCommit{[&] { is_called = true; }});
  run();
  EXPECT_TRUE(is_called);
  EXPECT_EQ(commits(), 0U);
}

TEST_F(CommitterAlone, ReturnsCreditAndFinishedKeysToTheQueue) {
  send(delivering(batch_of(0, 3)));
  run();
  const store::QueueEntry entry = consumer.updates.at(0).entries.at(0);
  send(finishing(entry));
  run();
  EXPECT_THAT(consumer.updates.at(1).finished, ElementsAre(entry.key));
  EXPECT_EQ(consumer.updates.at(1).credit.count, 3U);
}

TEST_F(CommitterAlone, AcceptsNoMoreWhileItIsFullAndACommitIsUnderWay) {
  start(1);
  std::vector<std::uint64_t> commits_at_acceptance;
  for (std::uint64_t serial = 0; serial < 2; ++serial) {
    Transaction transaction = delivering(batch_of(serial));
    transaction.on_accepted = [&] { commits_at_acceptance.push_back(commits()); };
    committer->on(std::move(transaction));  // directly, so that the disk worker gets no turn in between
  }
  EXPECT_THAT(commits_at_acceptance, ElementsAre(0));
  run();
  EXPECT_THAT(commits_at_acceptance, ElementsAre(0, ::testing::Ge(1U)));
  EXPECT_THAT(stored(), ElementsAre(0, 1));
}

TEST_F(CommitterAlone, ASuccessorContinuesFromWhatWasSynced) {
  send(delivering(batch_of(0)));
  simulation.advance(milliseconds(50));
  const std::uint64_t before = committed.exchange(0);
  start(mebibytes(1).bytes);
  EXPECT_EQ(committed.load(), before);
  send(delivering(batch_of(1)));
  simulation.advance(milliseconds(50));
  EXPECT_THAT(stored(), ElementsAre(0, 1));
}

TEST_F(CommitterAlone, CommitsMessagesForOtherNodesAtOnceAndThenAnnouncesThem) {
  Transaction transaction;
  transaction.cluster.outbound.push_back({7, transactions::message::Answer{}});
  committer->on(std::move(transaction));
  EXPECT_THAT(outbound, IsEmpty());
  run();
  EXPECT_THAT(outbound, ElementsAre(ElementsAre(::testing::Pair(7, 1))));
}

TEST_F(CommitterAlone, AFailedCommitFailsTheActorsAndCallsNoOneBack) {
  const std::unique_ptr<ContentWriter> writer = store.content_writer();
  writer->write("text");
  FlowFile flowfile(std::make_shared<Traits>(), {});
  flowfile.set_content(writer->finish());
  writer->flush();
  files.before = [](std::string_view operation, const std::string& /*path*/) {
    if (operation == "sync") throw Outage("the disk is broken");
  };

  bool is_called = false;
  Transaction transaction = delivering(Batch(Siblings::of(flowfile)));
  transaction.on_committed = [&] { is_called = true; };
  send(std::move(transaction));
  run();
  EXPECT_THAT(actors.failure(), ::testing::Optional(::testing::HasSubstr("the disk is broken")));
  EXPECT_FALSE(is_called);
  EXPECT_EQ(committed.load(), 0U);
  EXPECT_THAT(stored(), IsEmpty());
}

}  // namespace
}  // namespace sluice::testing
