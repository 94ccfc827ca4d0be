// Lease alone: no actors, no store and no threads.

#include <functional>
#include <utility>

#include <gmock/gmock.h>
#include <spdlog/logger.h>

#include <sluice/actors/processors/lease.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/session/trouble_list.hpp>

#include "tests/support/turns.hpp"

namespace sluice::processors {
namespace {

using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr Relationship success{0};
constexpr Relationship failure{1};

using Script = std::function<Relationship(FlowFile&, Step&)>;

template <class Form>
struct Scripted : Form {
  explicit Scripted(Script given) : script(std::move(given)) {}
  Relationship process(FlowFile& flowfile, Step& step) const override { return script(flowfile, step); }
  Script script;
};

/// Sends one new flowfile in each run, and is done after three.
struct ThreeParts final : Resumable {
  struct Parts final : Job {
    std::optional<Relationship> resume(FlowFile& /*flowfile*/, Step& step) override {
      step.send(step.create(), success);
      return ++sent == 3 ? std::optional(success) : std::nullopt;
    }
    std::string position() const override { return std::to_string(sent); }
    int sent = 0;
  };

  std::unique_ptr<Job> begin(const FlowFile& /*flowfile*/, std::string_view position, Step& /*step*/) const override {
    auto job = std::make_unique<Parts>();
    if (!position.empty()) job->sent = std::stoi(std::string(position));
    return job;
  }
};

struct StoppedClock final : SystemEnvironment {
  TimePoint now() const override { return TimePoint(seconds(1000)); }
};

std::vector<std::uint64_t> serials(const Batch& batch) {
  std::vector<std::uint64_t> all;
  for (const FlowFile& flowfile : batch.flowfiles()) all.push_back(flowfile.row().serial);
  return all;
}

class LeaseAlone : public ::testing::Test {
 protected:
  /// Siblings with the serials from zero, which entered the flow a minute ago.
  store::QueueEntry entry(std::uint64_t count) const {
    auto rows = std::make_shared<std::vector<Row>>();
    while (rows->size() < count) rows->push_back({.serial = rows->size()});
    const auto traits = std::make_shared<Traits>(Traits{.entered = clock.now() - seconds(60)});
    return {.key = "key", .batch = std::make_shared<Batch>(Siblings{traits, rows, 0, count})};
  }

  Lease lease_of(store::QueueEntry one) { return {queue, std::deque<store::QueueEntry>{std::move(one)}}; }

  RunResult run(Lease& lease, Processor& processor) {
    const std::unique_ptr<Driver> driver = make_driver(processor, [] {});
    session::StepContext context{"p", relationships, clock, writer, nullptr, logger};
    context.room.count = room;
    context.troubles = &troubles;
    return lease.run({*driver, retry, retried, context, limit, true});
  }

  RunResult run(Lease& lease, Script script) {
    Scripted<Plain> processor(std::move(script));
    return run(lease, processor);
  }

  /// Runs what an earlier run put back into the queue.
  RunResult run_again(const RunResult& earlier, Script script) {
    Lease lease = lease_of(earlier.transaction.deliveries.at(0).entry);
    return run(lease, std::move(script));
  }

  Duration delay_of(const RunResult& result) const {
    return result.transaction.deliveries.at(0).entry.due().value() - clock.now();
  }

  static Relationship pass(FlowFile& /*flowfile*/, Step& /*step*/) { return success; }

  StoppedClock clock;
  transactions::QueueState queue{{QueueName::Kind::connection, "a -> p"}};
  std::vector<std::string> relationships{"success", "failure"};
  testing::TextWriter writer;
  spdlog::logger logger{"test"};
  session::TroubleList troubles;
  Retry retry{.attempts = 3, .backoff = seconds(10), .max_backoff = seconds(25)};
  std::vector<char> retried;
  std::uint64_t room = 100;
  std::size_t limit = 100;
};

TEST_F(LeaseAlone, ARunTakesWhatFitsAndTheNextContinuesThere) {
  Lease lease = lease_of(entry(5));
  room = 3;
  const RunResult first = run(lease, pass);
  EXPECT_THAT(serials(first.transaction.outcome.sent.at(0)), ElementsAre(0, 1, 2));
  EXPECT_EQ(first.transaction.progress.at(0).cursor.value().taken, 3U);
  EXPECT_EQ(first.transaction.progress.at(0).credit.count, 3U);
  EXPECT_EQ(lease.flowfiles_left(), 2U);

  const RunResult second = run(lease, pass);
  EXPECT_THAT(serials(second.transaction.progress.at(0).taken), ElementsAre(3, 4));
  EXPECT_FALSE(second.transaction.progress.at(0).cursor);
  EXPECT_TRUE(second.transaction.progress.at(0).had_cursor);
  EXPECT_TRUE(lease.is_finished());
}

TEST_F(LeaseAlone, OneCallStandsForAllSiblingsUnlessItSinglesOneOut) {
  for (const bool reads_uuid : {false, true}) {
    int calls = 0;
    Lease lease = lease_of(entry(4));
    const RunResult result = run(lease, [&](FlowFile& flowfile, Step&) {
      flowfile.set("number", std::to_string(++calls));
      if (reads_uuid) flowfile.uuid();
      return success;
    });
    EXPECT_EQ(calls, reads_uuid ? 4 : 1);
    EXPECT_EQ(result.transaction.outcome.sent.at(0).flowfiles().at(3).get("number").text(), reads_uuid ? "4" : "1");
  }
}

TEST_F(LeaseAlone, AFlowFileThatThrowsIsTriedThreeTimesAndHoldsUpNoOther) {
  const Script script = [](FlowFile& flowfile, Step& step) {
    if (flowfile.row().serial != 1) return success;
    step.send(step.create(), success);
    throw Error("bad one");
  };
  Lease lease = lease_of(entry(3));
  const RunResult first = run(lease, script);
  EXPECT_THAT(serials(first.transaction.outcome.sent.at(0)), ElementsAre(0, 2));
  EXPECT_EQ(first.transaction.progress.at(0).credit.count, 2U);  // the other is back in the queue

  const RunResult second = run_again(first, script);
  EXPECT_THAT(second.transaction.outcome.failures, IsEmpty());
  const RunResult third = run_again(second, script);
  EXPECT_THAT(third.transaction.deliveries, IsEmpty());
  EXPECT_EQ(third.transaction.outcome.failures.at(0).reason, "bad one");
  EXPECT_FALSE(third.transaction.outcome.failures.at(0).relationship);
}

TEST_F(LeaseAlone, AnOutageKeepsWhatWasDoneAndBlamesNoFlowFile) {
  Lease lease = lease_of(entry(3));
  const RunResult result = run(lease, [](FlowFile& flowfile, Step&) {
    if (flowfile.row().serial == 1) throw Outage("down");
    return success;
  });
  EXPECT_EQ(result.outage, "down");
  EXPECT_THAT(serials(result.transaction.progress.at(0).taken), ElementsAre(0));
  EXPECT_THAT(result.transaction.deliveries, IsEmpty());
  EXPECT_EQ(lease.first().value().row().serial, 1U);
}

TEST_F(LeaseAlone, ASinkThatCannotFinishLeavesTheLeaseAsItWas) {
  struct Unfinished final : Scripted<Sink> {
    using Scripted::Scripted;
    void finish(Step& /*step*/) const override { throw Outage("cannot sync"); }
  } sink(pass);
  Lease lease = lease_of(entry(2));
  const RunResult result = run(lease, sink);
  EXPECT_EQ(result.outage, "cannot sync");
  EXPECT_THAT(result.transaction.progress, IsEmpty());
  EXPECT_EQ(lease.flowfiles_left(), 2U);
}

TEST_F(LeaseAlone, RetriesBackOffAndAreATroubleFromTheSecondFailureUntilTheFlowFileLeaves) {
  retried = {0, 1};
  const Script fail = [](FlowFile&, Step& step) { return step.fail("busy"); };
  Lease lease = lease_of(entry(1));
  const RunResult first = run(lease, fail);
  EXPECT_EQ(delay_of(first), seconds(10));
  EXPECT_THAT(troubles.causes(), IsEmpty());

  const RunResult second = run_again(first, fail);
  EXPECT_EQ(delay_of(second), seconds(20));
  EXPECT_THAT(troubles.causes(), ElementsAre(HasSubstr("busy")));

  const RunResult third = run_again(second, fail);
  EXPECT_EQ(delay_of(third), seconds(25));

  const RunResult last = run_again(third, fail);
  EXPECT_EQ(last.transaction.outcome.failures.at(0).relationship, failure);
  EXPECT_EQ(last.transaction.outcome.failures.at(0).reason, "busy (tried 4 times)");
  EXPECT_THAT(troubles.causes(), IsEmpty());
}

TEST_F(LeaseAlone, ExpiredFlowFilesAreDroppedUnseenAndEndTheRetryTrouble) {
  queue.expire_after = seconds(60);
  troubles.report(Lease::retry_subject, "earlier");
  store::QueueEntry old = entry(2);
  old.retries = 2;
  Lease lease = lease_of(old);
  const RunResult result = run(lease, pass);
  EXPECT_TRUE(result.transaction.outcome.sent.at(0).empty());
  EXPECT_EQ(result.transaction.drops.at(0).batch.size(), 2U);
  EXPECT_THAT(troubles.causes(), IsEmpty());
}

TEST_F(LeaseAlone, PostponingLetsTheOthersPassAndPausingDoesNot) {
  const TimePoint later = clock.now() + seconds(5);
  Lease postponing = lease_of(entry(2));
  const RunResult postponed = run(postponing, [&](FlowFile& flowfile, Step& step) {
    return flowfile.row().serial == 0 ? step.postpone(later) : success;
  });
  EXPECT_THAT(serials(postponed.transaction.outcome.sent.at(0)), ElementsAre(1));
  EXPECT_EQ(delay_of(postponed), seconds(5));

  Lease pausing = lease_of(entry(2));
  EXPECT_EQ(run(pausing, [&](FlowFile&, Step& step) { return step.pause_until(later); }).paused_until, later);
  EXPECT_EQ(pausing.flowfiles_left(), 2U);
}

TEST_F(LeaseAlone, AJobContinuesFromItsPositionInABackupOfTheLease) {
  ThreeParts processor;
  Lease lease = lease_of(entry(1));
  EXPECT_EQ(run(lease, processor).transaction.progress.at(0).cursor.value().position, "1");
  EXPECT_TRUE(lease.is_under_way());

  Lease backup = lease.backup();
  EXPECT_FALSE(backup.is_under_way());
  EXPECT_TRUE(backup.is_begun());
  EXPECT_EQ(run(backup, processor).transaction.progress.at(0).cursor.value().position, "2");
  EXPECT_EQ(run(backup, processor).transaction.finished_parents.size(), 1U);
  EXPECT_TRUE(backup.is_finished());
}

TEST_F(LeaseAlone, AProcessorThatClaimsToGatherMoreThanItWasGivenFailsItsFlowFiles) {
  struct Miscounting final : Gathering {
    std::size_t gather(const Siblings& input, Step& /*step*/) const override { return input.count + 1; }
    void notice(const Notice& /*notice*/, Step& /*step*/) const override {}
    std::optional<TimePoint> tend(Step& /*step*/, bool /*is_drained*/) const override { return std::nullopt; }
  } processor;
  store::QueueEntry tried_twice = entry(2);
  tried_twice.faults = 2;
  Lease lease = lease_of(std::move(tried_twice));
  const RunResult result = run(lease, processor);
  ASSERT_EQ(result.transaction.outcome.failures.size(), 2U);
  EXPECT_THAT(result.transaction.outcome.failures.at(0).reason, HasSubstr("gather() returned 2"));
  EXPECT_TRUE(lease.is_finished());
}

TEST_F(LeaseAlone, WhatIsGivenBackKeepsItsCursor) {
  Lease lease = lease_of(entry(3));
  limit = 1;
  run(lease, pass);
  transactions::Transaction transaction;
  lease.give_back(transaction);
  EXPECT_THAT(serials(transaction.returns.at(0).entry.rest()), ElementsAre(1, 2));
  EXPECT_TRUE(lease.is_finished());
}

}  // namespace
}  // namespace sluice::processors
