#include <algorithm>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <sluice/flows/modules/archive/merge/entry_metadata.hpp>

#include "tests/support/simulated_flow.hpp"

namespace sluice {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::SimulatedFlow;
using ::testing::UnorderedElementsAre;

std::string numbered_lines(int count, std::string_view ending = "\n") {
  std::string text;
  for (int line = 1; line <= count; ++line) text += fmt::format("{}{}", line, ending);
  return text;
}

/// What leaves `merge` is parked for good, and so shows what has been committed. `processors` and `connections` are
/// further ones, with a comma after each.
std::string merging(std::string_view properties, std::string_view processors = {}, std::string_view connections = {}) {
  constexpr std::string_view keep = R"({"type": "Wait", "properties": {"Release Signal Identifier": "never"}})";
  return fmt::format(R"({{
    "processors": {{ {1} "merge": {{"type": "MergeContent", "properties": {{ {0} }}}}, "merged": {3}, "original": {3} }},
    "connections": [ {2} {{"from": "merge", "on": "merged", "to": "merged"}},
                     {{"from": "merge", "on": "original", "to": "original", "max_count": 2}} ]}})",
                     properties, processors, connections, keep);
}

std::vector<std::string> kept_by(SimulatedFlow& flow, std::string_view processor) {
  std::vector<std::string> contents;
  for (const ParkedFlowFile& parked : flow.engine().parked()) {
    if (parked.processor == processor) contents.push_back(parked.flowfile.content().text());
  }
  return contents;
}

AttributeMap fragment(int index, int count, const std::string& group = "g") {
  return {{"fragment.identifier", group},
          {"fragment.index", std::to_string(index)},
          {"fragment.count", std::to_string(count)}};
}

/// Feeds `processor`, lets the actors handle so many messages, crashes, and finishes. Returns whether all was done
/// before the crash.
bool crash_after(int messages, SimulatedFlow& flow, const std::string& processor, const std::vector<Input>& inputs) {
  flow.engine().set_running(processor, false);
  flow.engine().send(processor, inputs);
  flow.engine().settle();
  flow.engine().set_running(processor, true);
  bool is_done = false;
  for (int message = 0; message < messages && !is_done; ++message) {
    if (flow.simulation.step()) continue;
    flow.simulation.skip(std::chrono::milliseconds(100));
    is_done = !flow.simulation.step();
  }
  flow.crash();
  flow.engine().settle();
  return is_done;
}

constexpr std::string_view defragment = R"("Merge Strategy": "Defragment")";
constexpr std::string_view split_lines = R"("split": {"type": "SplitText", "properties": {"Line Split Count": 1}},)";

/// Runs an example on one file, and returns the file of that name that it writes.
std::string through_example(SimulatedFlow& flow, const std::string& example, const std::string& content,
                            Parameters parameters = {}) {
  flow.directory.write("in/file", content);
  parameters.insert({{"in", flow.directory / "in"}, {"out", flow.directory / "out"}});
  flow.flow = load_flow("examples/" + example, {.parameters = parameters});
  flow.observes = false;
  flow.engine().settle();
  return flow.directory.read("out/file");
}

TEST(MergeContent, MergesAHundredThousandFragmentsThroughAQueueOfTen) {
  SimulatedFlow flow;
  const std::string text = numbered_lines(100'000);
  EXPECT_TRUE(through_example(flow, "merge-small-queue.json", text) == text);
  EXPECT_EQ(flow.engine().statistics().remaining, 0U);
  EXPECT_LE(flow.engine().statistics().queues.at(1).peak_count, 20U);
}

TEST(MergeContent, UndoesTwoSplitsWithAnyNumberOfGroups) {
  SimulatedFlow flow({}, 7);
  const std::string text = numbered_lines(5000, "\r\n");
  EXPECT_TRUE(through_example(flow, "merge-nested.json", text, {{"chunk_lines", "7"}}) == text);
  EXPECT_EQ(flow.engine().statistics().remaining, 0U);
}

TEST(MergeContent, FailsAFilteredGroupAtOnceAndNamesWhatIsMissing) {
  SimulatedFlow flow;
  EXPECT_EQ(through_example(flow, "merge-filtered.json", numbered_lines(7), {{"missing", "fail"}}), "");
  const std::vector<DeadLetter> letters = flow.engine().dead_letters();
  ASSERT_EQ(letters.size(), 5U);
  EXPECT_THAT(letters[0].reason, HasSubstr("lacks 2 of 7 fragments (fragment.index 3, 6), and no more can come"));
  EXPECT_EQ(flow.engine().statistics().remaining, 0U);
}

TEST(MergeContent, OrdersFragmentsThatTookDifferentWays) {
  SimulatedFlow flow(R"({
    "processors": {
      "split": {"type": "SplitText", "properties": {"Line Split Count": 1, "Header Line Count": 1}},
      "deal": {"type": "RouteOnAttribute", "properties": {
        "a": "${fragment.index:mod(3):equals(0)}", "b": "${fragment.index:mod(3):equals(1)}"}},
      "late": {"type": "Funnel"},
      "merge": {"type": "MergeContent", "properties": {
        "Merge Strategy": "Defragment", "Delimiter Strategy": "Text", "Demarcator": "|", "Footer": "|"}},
      "merged": {"type": "Wait", "properties": {"Release Signal Identifier": "never"}}},
    "connections": [{"from": "split", "on": "splits", "to": "deal"}, {"from": "deal", "on": "a", "to": "late"},
                    {"from": "deal", "on": ["b", "unmatched"], "to": "merge"},
                    {"from": "late", "on": "success", "to": "merge", "max_count": 100},
                    {"from": "merge", "on": "merged", "to": "merged"}]})");
  flow.observes = false;
  flow.engine().set_running("late", false);
  flow.feed("split", {}, "h\n" + numbered_lines(9000));
  flow.stop();
  flow.engine().settle();
  const std::string expected = "h\n" + numbered_lines(8999, "|h\n") + "9000|";
  EXPECT_TRUE(kept_by(flow, "merged") == std::vector{expected});
}

TEST(MergeContent, SendsEachFlowFileOnceWhereverTheEngineCrashes) {
  const std::string json = merging(R"("Merge Strategy": "Defragment", "Merge Format": "FlowFile Stream, v3")",
                                   split_lines, R"({"from": "split", "on": "splits", "to": "merge", "max_count": 3},)");
  for (int messages = 0;; ++messages) {
    SimulatedFlow flow(json);
    const bool was_done = crash_after(messages, flow, "split", {{{}, "a\nb\nc\nd\ne"}});
    ASSERT_THAT(kept_by(flow, "original"), UnorderedElementsAre("a", "b", "c", "d", "e")) << messages;
    ASSERT_THAT(kept_by(flow, "merged"), ElementsAre(::testing::EndsWith("\1e"))) << messages;
    ASSERT_EQ(flow.engine().statistics().remaining, 6U) << messages;
    if (was_done) break;
  }
}

TEST(MergeContent, BeginsALargeBundleAgainAfterACrash) {
  const std::string large = std::string(mebibytes(17).bytes, 'x') + "end";
  SimulatedFlow flow(merging(R"("Merge Format": "FlowFile Stream, v2")"));
  flow.engine().set_running("merge", false);
  flow.engine().send("merge", {{{}, large}, {{}, large}, {{}, "last"}});
  flow.engine().settle();

  const auto stored_bytes = [&] {
    std::uintmax_t bytes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(flow.directory / "data")) {
      if (entry.is_regular_file()) bytes += entry.file_size();
    }
    return bytes;
  };
  const std::uintmax_t before = stored_bytes();
  flow.engine().set_running("merge", true);
  while (stored_bytes() < before + large.size()) ASSERT_TRUE(flow.simulation.step() || flow.simulation.fire_timer());
  ASSERT_LT(stored_bytes(), before + 2 * large.size()) << "one run did all the work";

  flow.crash();
  flow.engine().settle();
  const std::vector<std::string> bundles = kept_by(flow, "merged");
  ASSERT_EQ(bundles.size(), 1U);
  EXPECT_LT(bundles[0].size() - 2 * large.size(), 1000U);
  EXPECT_TRUE(bundles[0].ends_with("\4last"));
}

TEST(MergeContent, FailsOnlyTheBinWhoseContentIsDamaged) {
  SimulatedFlow flow(merging(R"("Merge Format": "TAR", "Minimum Number of Entries": 2)"));
  constexpr std::uintmax_t size = 3'000'000;
  flow.feed("merge", {}, std::string(size, 'x'));
  flow.stop();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(flow.directory / "data" / "content")) {
    if (entry.is_regular_file() && entry.file_size() >= size) std::filesystem::resize_file(entry, size / 2);
  }
  for (const char* content : {"b", "c", "d"}) flow.feed("merge", {}, content);
  EXPECT_THAT(kept_by(flow, "original"), UnorderedElementsAre("c", "d"));
  const std::vector<DeadLetter> letters = flow.engine().dead_letters();
  ASSERT_EQ(letters.size(), 2U);
  EXPECT_THAT(letters[1].reason, HasSubstr("its bin of 2 cannot be merged"));
}

TEST(MergeContent, KeepsTheAgeOfABinThroughARestart) {
  SimulatedFlow flow(merging(R"("Minimum Number of Entries": 3, "Max Bin Age": "1 min")"));
  flow.feed("merge", {}, "a");
  flow.simulation.advance(std::chrono::seconds(40));
  flow.crash();
  flow.feed("merge", {}, "b");
  EXPECT_THAT(flow.passed["merge.merged"], IsEmpty());
  flow.simulation.advance(std::chrono::seconds(21));
  ASSERT_THAT(flow.contents("merge.merged"), ElementsAre("ab"));
  EXPECT_EQ(flow.passed["merge.merged"][0].attributes.at("merge.reason"), "TIMEOUT");
  EXPECT_EQ(flow.passed["merge.merged"][0].attributes.at("merge.bin.age"), "60000");
}

TEST(MergeContent, KeepsItsBinsWhenTheFlowIsEdited) {
  SimulatedFlow flow(merging(R"("Minimum Number of Entries": 5)"));
  for (const char* content : {"a", "b", "c"}) flow.feed("merge", {}, content);
  flow.stop();
  flow.load(merging(R"("Minimum Number of Entries": 2, "Maximum Number of Entries": 2)"));
  for (const char* content : {"d", "e"}) flow.feed("merge", {}, content);
  EXPECT_THAT(flow.contents("merge.merged"), ElementsAre("abc", "de"));
}

TEST(MergeContent, NeverEvictsAGroupOfFragments) {
  SimulatedFlow flow(merging(defragment));
  for (const int index : {1, 2}) {
    for (const char* group : {"a", "b", "c", "d", "e", "f"}) flow.feed("merge", fragment(index, 2, group), group);
  }
  EXPECT_THAT(flow.contents("merge.merged"), ElementsAre("aa", "bb", "cc", "dd", "ee", "ff"));
}

TEST(MergeContent, ReadsDelimitersFromFiles) {
  const testing::ScratchDirectory files;
  files.write("comma", std::string(",\0", 2));
  const std::string json = merging(fmt::format(
      R"("Delimiter Strategy": "Filename", "Header": "{0}/head", "Demarcator": "{0}/${{by}}")", files.path().string()));
  SimulatedFlow flow(json);
  EXPECT_THAT([&] { flow.engine(); }, ::testing::ThrowsMessage<Error>(HasSubstr("/head")));

  files.write("head", "h\n");
  flow.engine().send("merge", {{{{"by", "comma"}}, "a"}, {{}, "b"}});
  flow.engine().settle();
  EXPECT_THAT(flow.contents("merge.merged"), ElementsAre(std::string("h\na,\0b", 6)));
}

/// The header of the only entry of a TAR bundle.
std::string tar_header(const AttributeMap& attributes) {
  SimulatedFlow flow(merging(R"("Merge Format": "TAR", "Keep Path": true)"));
  flow.feed("merge", attributes, "x");
  return flow.contents("merge.merged").at(0).substr(0, 512);
}

TEST(MergeContent, KeepsEntryNamesInsideTheArchive) {
  const auto name = [](const std::string& path, const std::string& filename) {
    const std::string header = tar_header({{"path", path}, {"filename", filename}});
    return header.substr(0, header.find('\0'));
  };
  EXPECT_EQ(name("./", "é.txt"), "é.txt");
  EXPECT_EQ(name("/a//b", "c..d"), "a/b/c..d");
  EXPECT_EQ(name("../..", "../x/"), "__/__/__/x");
  EXPECT_EQ(name("C:\\a", "..\\x"), "C_/a/__/x");
  EXPECT_EQ(name("", ".").size(), 36U);
}

TEST(MergeContent, GivesTarEntriesTheirPermissionsAndTime) {
  const std::string header =
      tar_header({{"tar.permissions", "750"}, {"file.lastModifiedTime", "2001-09-09T03:46:40+0200"}});
  EXPECT_EQ(std::stoi(header.substr(100, 8), nullptr, 8), 0750);
  EXPECT_EQ(std::stoll(header.substr(136, 12), nullptr, 8), 1'000'000'000);

  EXPECT_EQ(archive_module::parse_entry_time("2001-09-09T01:46:40.123Z"), 1'000'000'000);
  EXPECT_EQ(archive_module::parse_entry_time("2001-09-08T20:16:40-05:30"), 1'000'000'000);
  EXPECT_EQ(archive_module::parse_entry_time("2001-09-09T01:46:40"), std::nullopt);
}

}  // namespace
}  // namespace sluice
