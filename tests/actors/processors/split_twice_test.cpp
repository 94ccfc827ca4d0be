// A second splitter finds its lines from what the first has scanned: see summary_cache.hpp.

#include <random>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/splitting/summary_cache.hpp>

#include "tests/support/simulated_flow.hpp"
#include "tests/support/turns.hpp"

namespace sluice::testing {
namespace {

TEST(SplitTwice, GivesEveryLineOfALargeFileWhateverItsEndings) {
  SimulatedFlow run(R"({"processors": {
    "chunks": {"type": "SplitText", "properties": {"Line Split Count": 700}, "terminate": ["original"]},
    "lines": {"type": "SplitText", "properties": {"Line Split Count": 1}, "terminate": ["original", "splits"]}},
    "connections": [{"from": "chunks", "on": "splits", "to": "lines"}]})");
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
  const std::array<const char*, 3> endings{"\n", "\r\n", "\r"};
  std::vector<std::string> lines;
  std::string text;
  while (lines.size() < 4000) {
    lines.push_back(std::to_string(lines.size()) + std::string(random() % 2000, 'x'));
    text += lines.back() + endings.at(random() % endings.size());
  }
  run.feed("chunks", {}, text);
  EXPECT_TRUE(run.contents("lines.splits") == lines);
}

TEST(SummaryCache, KeepsTheFirstSummariesOfEachFileUntilTheyAreTakenOrTheFileIsGone) {
  SummaryCache cache(3000);
  const ScanSummary summary(600, 7);
  std::shared_ptr<const ContentFile> file = std::make_shared<RepeatingFile>("x");
  for (const std::uint64_t offset : {10, 20, 30}) cache.put(file, "lines", offset, summary);
  EXPECT_EQ(cache.next_offset(file, "lines", 11), 20U);
  EXPECT_FALSE(cache.next_offset(file, "lines", 21));
  EXPECT_FALSE(cache.take(file, "commas", 10));
  EXPECT_EQ(cache.take(file, "lines", 10), summary);
  EXPECT_FALSE(cache.take(file, "lines", 10));

  file = std::make_shared<RepeatingFile>("y");
  EXPECT_FALSE(cache.next_offset(file, "lines", 0));
  for (const std::uint64_t offset : {10, 20}) cache.put(file, "lines", offset, summary);
  EXPECT_EQ(cache.take(file, "lines", 20), summary);
}

}  // namespace
}  // namespace sluice::testing
