#include <random>

#include <gtest/gtest.h>

#include <sluice/flows/json/json_writer.hpp>

#include "tests/support/simulated_flow.hpp"

namespace sluice {
namespace {

/// With the services `r` and `w`, and a processor `hash` by which to compare large content.
std::string record_flow(const std::string& reader, const std::string& writer, const std::string& processors,
                        const std::string& connections) {
  return fmt::format(R"({{"services": {{"r": {}, "w": {}}}, "processors": {{{},
    "hash": {{"type": "CryptographicHashContent"}}}}, "connections": [{}]}})",
                     reader, writer, processors, connections);
}

std::string processor(const std::string& name, const std::string& type, const std::string& more = "") {
  return fmt::format(R"("{}": {{"type": "{}", "properties": {{"Record Reader": "r", "Record Writer": "w"{}}}}})", name,
                     type, more);
}

std::string link(const std::string& from, const std::string& on, const std::string& to) {
  return fmt::format(R"({{"from": "{}", "on": "{}", "to": "{}", "max_count": 2}})", from, on, to);
}

constexpr auto csv_reader = R"({"type": "CSVReader"})";
constexpr auto csv_writer = R"({"type": "CSVRecordSetWriter"})";

/// Whether the last flowfile that came to `hash` has this content.
void expect_content(testing::SimulatedFlow& flow, const std::string& expected) {
  ASSERT_FALSE(flow.passed["hash.success"].empty()) << flow.log.str();
  const std::string found = flow.passed["hash.success"].back().attributes.at("content_SHA-256");
  flow.feed("hash", {}, expected);
  EXPECT_EQ(found, flow.passed["hash.success"].back().attributes.at("content_SHA-256"));
}

std::string numbered_rows(int count, std::size_t width) {
  std::string text = "id,text\n";
  for (int row = 0; row < count; ++row) text += fmt::format("{},{}\n", row, std::string(width, 'x'));
  return text;
}

TEST(CsvReader, ReadsAnyCellWhereverItsBufferEnds) {
  const std::vector<std::string> pieces{"a", "é", "😀", "\"", "§", ",", "\n", "\r\n", " ", "\\", "#"};
  for (const std::string separator : {",", "§"}) {
    std::mt19937 chance(separator.size());
    std::string csv = "a" + separator + "b\r\n";
    json::JsonWriter expected;
    expected.begin_array();
    while (csv.size() < 1'500'000) {
      expected.begin_object();
      for (const std::string name : {"a", "b"}) {
        std::string cell = "x";
        for (auto count = chance() % 6; count > 0; --count) cell += pieces[chance() % pieces.size()];
        cell += "y";
        expected.key(name);
        expected.string(cell);
        const bool is_quoted = cell.find('\n') != std::string::npos || cell.find(separator) != std::string::npos;
        if (is_quoted) csv += '"';
        for (const char c : cell) csv.append(is_quoted && c == '"' ? 2 : 1, c);
        if (is_quoted) csv += '"';
        csv += name == "a" ? separator : "\r\n";
      }
      expected.end_object();
    }
    expected.end_array();

    testing::SimulatedFlow flow(record_flow(
        R"({"type": "CSVReader", "properties": {"Value Separator": ")" + separator + "\"}}",
        R"({"type": "JsonRecordSetWriter"})", processor("p", "ConvertRecord"), link("p", "success", "hash")));
    flow.feed("p", {}, csv);
    expect_content(flow, std::string(expected.text()));
  }
}

TEST(ConvertRecord, JoinsWhatItWritesOverManyTurns) {
  testing::SimulatedFlow flow(
      record_flow(csv_reader, csv_writer, processor("p", "ConvertRecord"), link("p", "success", "hash")));
  const std::string csv = numbered_rows(20, 1'000'000);
  flow.feed("p", {}, csv);
  expect_content(flow, csv);
}

TEST(SplitRecord, SendsNothingIfTheLastOfManyRecordsIsBad) {
  testing::SimulatedFlow flow(record_flow(csv_reader, csv_writer,
                                          processor("p", "SplitRecord", R"(, "Records Per Split": 1)"),
                                          link("p", "splits", "hash") + "," + link("p", "failure", "hash")));
  flow.feed("p", {}, numbered_rows(10'000, 1000) + "1,2,3\n");
  EXPECT_TRUE(flow.passed["p.splits"].empty());
  EXPECT_TRUE(flow.passed["p.failure"].at(0).attributes.at("record.error.message").starts_with("line 10002: "));
}

std::string split_and_merge() {
  return record_flow(csv_reader, csv_writer,
                     processor("p", "SplitRecord", R"(, "Records Per Split": 2)") + "," +
                         processor("m", "MergeRecord", R"(, "Merge Strategy": "Defragment")"),
                     link("p", "splits", "m") + "," + link("m", "merged", "hash"));
}

TEST(MergeRecord, DefragmentsMoreFragmentsThanABinMayHaveRecords) {
  testing::SimulatedFlow flow(split_and_merge());
  const std::string csv = numbered_rows(2051, 3);
  flow.feed("p", {}, csv);
  expect_content(flow, csv);
}

TEST(SplitRecord, AndMergeRecordKeepEachRecordOnceWhereverTheEngineCrashes) {
  const std::string csv = numbered_rows(9, 3);
  bool ran_to_the_end = false;
  for (int steps = 0; !ran_to_the_end; steps += 3) {
    testing::SimulatedFlow flow(split_and_merge());
    flow.engine().set_running("p", false);
    flow.feed("p", {}, csv);
    flow.engine().set_running("p", true);
    for (int step = 0; step < steps && !ran_to_the_end; ++step) {
      ran_to_the_end = !flow.simulation.step() && !flow.simulation.fire_timer();
    }
    flow.crash();
    flow.engine().settle();
    ASSERT_EQ(flow.engine().statistics().remaining, 0U) << steps;
    ASSERT_TRUE(flow.passed["m.failure"].empty()) << steps;
    ASSERT_EQ(flow.contents("m.merged").back(), csv) << steps;
  }
}

}  // namespace
}  // namespace sluice
