#include <chrono>
#include <csignal>
#include <filesystem>
#include <string>
#include <thread>

#include <gmock/gmock.h>
#include <tests/support/process.hpp>

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  for (std::size_t made = 0; made < count; ++made) all += text;
  return all;
}

/// Sends SIGTERM while the processor works on the content. The engine must end in order, and keep the flowfile queued.
void expect_clean_stop(const std::string& processor, const std::string& content) {
  const ScratchDirectory scratch;
  scratch.write("in/a", content);
  const std::string flow = scratch.write("flow.json", R"({"processors": {
    "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
    "p": )" + processor + R"(}, "connections": [{"from": "read", "on": "success", "to": "p"}]})");
  Process process({"run", flow, "--no-listen"}, scratch.path());
  ASSERT_TRUE(eventually([&] { return std::filesystem::is_empty(scratch / "in") || !process.running(); }));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  process.signal(SIGTERM);
  EXPECT_EQ(process.wait(), 0) << process.err();
  EXPECT_THAT(process.out(), HasSubstr("1 flowfile remaining"));
}

std::string evaluate_xpath(const std::string& path) {
  return R"({"type": "EvaluateXPath", "terminate": ["matched", "unmatched", "failure"],
    "properties": {"Destination": "flowfile-attribute", "n": ")" +
         path + R"("}})";
}

TEST(LongComputation, AnXPathOfManyStepsEndsOnASignal) {
  expect_clean_stop(evaluate_xpath("count(//a[count(//a[count(//a) > 1]) > 1])"),
                    "<r>" + repeated("<a/>", 2000) + "</r>");
}

TEST(LongComputation, AnXPathOfOneLongStepEndsOnASignal) {
  expect_clean_stop(evaluate_xpath("/r/a = /r/b"), "<r>" + repeated("<a>1</a><b>2</b>", 200'000) + "</r>");
}

TEST(LongComputation, AJoltSpecEndsOnASignal) {
  expect_clean_stop(R"({"type": "JoltTransformJSON", "terminate": ["success", "failure"], "properties": {
    "Jolt Transform": "Shift", "Jolt Specification": "{\"*\": {\"@1\": {\"*\": null}}}"}})",
                    "[" + repeated("1,", 50'000) + "1]");
}

TEST(LongComputation, AJsonPathEndsOnASignal) {
  expect_clean_stop(R"json({"type": "EvaluateJsonPath", "terminate": ["matched", "unmatched", "failure"],
    "properties": {"n": "$..*..*..*..*..x"}})json",
                    repeated("[", 900) + repeated("]", 900));
}

TEST(LongComputation, ARegularExpressionEndsOnASignal) {
  expect_clean_stop(R"json({"type": "RouteOnContent", "terminate": ["n", "unmatched"],
    "properties": {"Match Requirement": "content must contain match", "n": "(a|b)*\\d"}})json",
                    repeated("ab", 200'000));
}

}  // namespace
}  // namespace sluice::testing
