// The main job on real threads.

#include "tests/support/main_job.hpp"

#include <gmock/gmock.h>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/storage/store/store.hpp>

namespace sluice::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

class MainJob : public ::testing::Test {
 protected:
  EngineOptions options() {
    return {.data_directory = directory / "data",
            .sources = Sources::single_pass,
            .observer = [this](const Passage& passage) {
              if (passage.processor != "write") return;
              for (const FlowFile& report : passage.batch.flowfiles()) {
                reports.push_back(counts_in_report(report.content().text()));
                EXPECT_TRUE(report.get("wait.start.timestamp"));
              }
            }};
  }

  Statistics run(const Flow& flow) {
    Engine engine(flow, options());
    engine.settle();
    engine.free_space();
    const Statistics statistics = engine.statistics();
    EXPECT_EQ(statistics.remaining, 0U);
    EXPECT_EQ(statistics.dead_letters, 0U);
    return statistics;
  }

  ScratchDirectory directory;
  std::vector<std::string> reports;
};

TEST_F(MainJob, CountsEveryRecordWithFewSignalUpdatesAndLeavesLittleBehind) {
  directory.write("in/big.txt", numbered_lines(300'000, 99));
  const Statistics statistics = run(main_job(directory, 5000));

  EXPECT_THAT(reports, ElementsAre("60 chunks, 150000 kept, 150000 filtered"));
  EXPECT_EQ(counts_in_report(directory.read("out/big.txt")), reports.at(0));
  EXPECT_TRUE(std::filesystem::is_empty(directory / "in"));
  EXPECT_LT(bytes_under(directory / "data"), 10'000'000U);

  std::uint64_t notify_runs = 0;
  for (const auto& processor : statistics.processors) notify_runs += processor.type == "Notify" ? processor.runs : 0;
  EXPECT_EQ(statistics.signal_updates, notify_runs);
  EXPECT_LT(statistics.signal_updates, 600'000U / 100);

  FileSystem files;
  std::string kinds;
  store::Store(directory / "data", files).scan_keys("g", {}, [&](std::string_view key) {
    if (!kinds.ends_with(key[1])) kinds += key[1];
    return true;
  });
  EXPECT_EQ(kinds, "koqu")
      << "only the marks for replays, the count of waiters and the time of the next sweep should be left";
}

TEST_F(MainJob, IsExactWithEveryQueueLimitedToOneFlowFile) {
  directory.write("in/a.txt", numbered_lines(1003));
  directory.write("in/b.txt", numbered_lines(57));
  Flow flow = main_job(directory, 25);
  for (Connection& connection : flow.connections) connection.max_count = 1;
  const Statistics statistics = run(flow);

  EXPECT_THAT(reports, UnorderedElementsAre(expected_counts(1003, 25), expected_counts(57, 25)));
  for (const QueueStatistics& queue : statistics.queues) EXPECT_LE(queue.peak_count, 2U) << queue.name;
}

TEST_F(MainJob, IsExactWithEveryQueueLimitedToOneByte) {
  directory.write("in/a.txt", numbered_lines(203));
  Flow flow = main_job(directory, 25);
  for (Connection& connection : flow.connections) connection.max_size = {1};
  run(flow);
  EXPECT_THAT(reports, ElementsAre(expected_counts(203, 25)));
}

TEST_F(MainJob, IsExactWithManyTasksAndThreads) {
  directory.write("in/a.txt", numbered_lines(100'003));
  Flow flow = main_job(directory, 333);
  flow.settings.threads = 6;
  for (Node& node : flow.nodes) node.tasks = node.name == "read" ? 1 : 3;
  run(flow);
  EXPECT_THAT(reports, ElementsAre(expected_counts(100'003, 333)));
}

TEST_F(MainJob, IsExactFor200FilesAtOnce) {
  for (std::size_t file = 1; file <= 200; ++file)
    directory.write(fmt::format("in/{}.txt", file), numbered_lines(file * 3));
  run(main_job(directory, 50));
  ASSERT_EQ(reports.size(), 200U);
  for (std::size_t file = 1; file <= 200; ++file) {
    EXPECT_EQ(counts_in_report(directory.read(fmt::format("out/{}.txt", file))), expected_counts(file * 3, 50));
  }
}

TEST_F(MainJob, IsExactForOneNameTwiceInARow) {
  for (const std::size_t lines : {1000, 430}) {
    directory.write("in/daily.txt", numbered_lines(lines));
    run(main_job(directory, 100));
  }
  EXPECT_THAT(reports, ElementsAre(expected_counts(1000, 100), expected_counts(430, 100)));
}

TEST_F(MainJob, IsExactForOneNameTwiceAtOnce) {
  directory.write("in/north/daily.txt", numbered_lines(30'000));
  directory.write("in/south/daily.txt", numbered_lines(4301));
  run(main_job(directory, 100));
  EXPECT_THAT(reports, UnorderedElementsAre(expected_counts(30'000, 100), expected_counts(4301, 100)));
}

TEST_F(MainJob, CountsALastLineThatHasNoNewline) {
  directory.write("in/a.txt", numbered_lines(100) + "last");
  run(main_job(directory, 50));
  EXPECT_THAT(reports, ElementsAre(expected_counts(101, 50)));
}

TEST_F(MainJob, ReleasesAnEmptyFileAtOnce) {
  directory.write("in/empty.txt", "");
  run(main_job(directory, 50));
  EXPECT_THAT(reports, ElementsAre("0 chunks, 0 kept, 0 filtered"));
}

TEST_F(MainJob, KeepsMailboxesAndQueuesBoundedBehindAStoppedConsumer) {
  directory.write("in/a.txt", numbered_lines(100'000));
  Flow flow = main_job(directory, 100);
  flow.nodes[flow.find("notify-result").value()].disabled = true;
  for (Connection& connection : flow.connections) connection.max_count = 300;

  Engine engine(flow, options());
  engine.settle();
  const Statistics stuck = engine.statistics();
  EXPECT_LT(stuck.remaining, 300 * flow.connections.size());
  EXPECT_LT(stuck.deepest_mailbox, 8 * flow.nodes.size());
  for (const QueueStatistics& queue : stuck.queues) EXPECT_LE(queue.peak_count, 600U) << queue.name;
  EXPECT_TRUE(reports.empty());

  engine.set_running("notify-result", true);
  engine.settle();
  EXPECT_THAT(reports, ElementsAre(expected_counts(100'000, 100)));
}

TEST_F(MainJob, IsExactWhenTheQueuesDoNotFitInMemory) {
  directory.write("in/a.txt", numbered_lines(200'000));
  Flow flow = main_job(directory, 1000);
  flow.settings.memory = mebibytes(1);
  for (Connection& connection : flow.connections) connection.max_count = 0;
  run(flow);
  EXPECT_THAT(reports, Each(expected_counts(200'000, 1000)));
  EXPECT_EQ(reports.size(), 1U);
}

}  // namespace
}  // namespace sluice::testing
