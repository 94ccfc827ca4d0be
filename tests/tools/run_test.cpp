#include <gmock/gmock.h>
#include <sys/stat.h>
#include <tests/support/process.hpp>

#include <sluice/config/json/json.hpp>
#include <sluice/tools/cli/live_table.hpp>

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Running : public ::testing::Test {
 protected:
  Running() { scratch.write("in/seven.txt", "1\n2\n3\n4\n5\n6\n7\n"); }

  /// A flow from GetFile to one more processor.
  std::string flow_to(const std::string& processor) const {
    return scratch.write("flow.json", R"({"processors": {
      "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
      "p": )" + processor + R"(}, "connections": [{"from": "read", "on": "success", "to": "p"}]})");
  }

  Finished once(const std::string& flow, std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"run", flow, "--once"});
    return run_sluice(options, scratch.path());
  }

  void expect_refusal(const Finished& finished, const std::string& cause) const {
    EXPECT_EQ(finished.exit_code, 2) << cause;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(finished.out, "");
    EXPECT_TRUE(fs::exists(scratch / "in/seven.txt"));
  }

  bool started(const Process& process) const {
    return eventually([&] { return process.err().find("running") != std::string::npos; });
  }

  ScratchDirectory scratch;
  const std::string job = fs::absolute("examples/wait-notify.json");
};

TEST_F(Running, OnceFinishesTheLastPartialChunkAndExits) {
  const Finished finished = once(job, {"--params", scratch.write("params.json", R"({"chunk_lines": 1, "out": "done"})"),
                                       "--param", "chunk_lines=3"});
  EXPECT_EQ(finished.exit_code, 0) << finished.err;
  EXPECT_THAT(finished.out, AllOf(ContainsRegex("split-chunks +SplitText +1 .*3 splits"),
                                  HasSubstr("0 dead letters, 0 flowfiles remaining")));
  EXPECT_THAT(finished.err, Not(HasSubstr("\x1b")));
  const Json report = parse_json(scratch.read("done/seven.txt"));
  EXPECT_EQ(report.find("wait.counter.chunks")->text, "3");
  EXPECT_EQ(report.find("wait.counter.records.filtered")->text, "5");
  EXPECT_TRUE(fs::is_empty(scratch / "in"));
  EXPECT_EQ(once(job).exit_code, 0);
}

TEST_F(Running, SumsUpAsJson) {
  const Json summary = parse_json(once(job, {"--json"}).out, JsonSyntax::standard);
  EXPECT_EQ(summary.find("remaining")->text, "0");
  EXPECT_EQ(to_text(*summary.find("processors")->items[0].find("sent")), R"({"success": {"count": 1, "bytes": 14}})");
  EXPECT_EQ(summary.find("queues")->items[0].find("name")->text, "read -> split-chunks");
  EXPECT_LT(0, std::stod(summary.find("first_flowfile_ms")->text));
  EXPECT_LE(std::stoll(summary.find("first_flowfile_epoch_ns")->text),
            std::stoll(summary.find("last_commit_epoch_ns")->text));
}

TEST_F(Running, RefusesABadFlowAndTouchesNothing) {
  const std::string ends = R"(, "terminate": "success"})";
  expect_refusal(once(flow_to(R"({"type": "Funnel")")), "flow.json:3: error: broken JSON");
  expect_refusal(once(flow_to(R"({"type": "Funnel", "taks": 2)" + ends)), R"(did you mean "tasks"?)");
  expect_refusal(once(flow_to(R"({"type": "Funel")" + ends)), R"(did you mean "Funnel"?)");
  expect_refusal(once(flow_to(R"({"type": "Funnel", "properties": {"a": 1})" + ends)), "no such property");
  expect_refusal(once(flow_to(R"({"type": "Funnel", "terminate": "sucess"})")), R"(did you mean "success"?)");
  expect_refusal(once(flow_to(R"({"type": "UpdateAttribute", "properties": {"a": "${b:}"})" + ends)), "column 5");
  expect_refusal(once(job, {"--param", "in=elsewhere"}), "elsewhere");
  expect_refusal(once(job, {"--settings", scratch.write("s.json", R"({"thread": 1})")}), "s.json:1: error");
  EXPECT_FALSE(fs::exists(scratch / "sluice-data"));
  EXPECT_FALSE(fs::exists(scratch / "out"));
}

TEST_F(Running, RefusesADataDirectoryThatIsInUse) {
  fs::create_directory(scratch / "idle");
  const Process first({"run", job, "--param", "in=idle"}, scratch.path());
  ASSERT_TRUE(started(first));
  expect_refusal(once(job), "in use");
}

TEST_F(Running, RefusesADataDirectoryThatIsTruncatedOrNewer) {
  fs::create_directory(scratch / "idle");
  ASSERT_EQ(once(job, {"--param", "in=idle"}).exit_code, 0);
  const fs::path metadata = scratch / "sluice-data/metadata/data.mdb";
  for (const std::uintmax_t size : {fs::file_size(metadata) - 4096, std::uintmax_t{100}, std::uintmax_t{0}}) {
    fs::resize_file(metadata, size);
    expect_refusal(once(job), "truncated");
  }
  scratch.write("sluice-data/sluice.format", "999\n");
  expect_refusal(once(job), "newer version");
}

TEST_F(Running, OnceFailsOnTheDeadLettersThatItMade) {
  const std::string flow =
      flow_to(R"({"type": "UpdateAttribute", "terminate": "success", "properties": {"a": "${literal(1):mod(0)}"}})");
  const Finished finished = once(flow);
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.out, ContainsRegex("1 dead letter at p: .*zero"));
  EXPECT_EQ(once(flow).exit_code, 0);
}

TEST_F(Running, OnceFailsWhileFlowFilesRemain) {
  const Finished stuck = once(flow_to(R"({"type": "Funnel", "terminate": "success", "disabled": true})"));
  EXPECT_EQ(stuck.exit_code, 1);
  EXPECT_THAT(stuck.out, HasSubstr("1 queued in read -> p"));

  const Finished parked =
      once(flow_to(R"({"type": "Wait", "terminate": "success", "properties": {"Release Signal Identifier": "k"}})"));
  EXPECT_EQ(parked.exit_code, 1);
  EXPECT_THAT(parked.out, HasSubstr("1 parked at p"));
}

TEST_F(Running, StopsCleanlyOnASignal) {
  for (const int signal : {SIGINT, SIGTERM}) {
    Process process({"run", job}, scratch.path());
    ASSERT_TRUE(started(process));
    const std::string name = std::to_string(signal);
    scratch.write("in/" + name, "a\n");
    ASSERT_TRUE(eventually([&] { return fs::exists(scratch / "out" / name); }));
    process.signal(signal);
    EXPECT_EQ(process.wait(), 0) << process.err();
    EXPECT_THAT(process.out(), HasSubstr("Stopped after"));
  }
}

TEST_F(Running, WaitsForADataDirectoryThatHasGoneAndMakesNoOther) {
  Process process({"run", job}, scratch.path());
  ASSERT_TRUE(eventually([&] { return fs::exists(scratch / "out/seven.txt"); }));
  fs::rename(scratch / "sluice-data", scratch / "moved");
  scratch.write("in/next", "a\n");
  ASSERT_TRUE(eventually([&] { return process.err().find("put it back") != std::string::npos; })) << process.err();
  EXPECT_FALSE(fs::exists(scratch / "sluice-data"));

  fs::rename(scratch / "moved", scratch / "sluice-data");
  EXPECT_TRUE(eventually([&] { return fs::exists(scratch / "out/next"); })) << process.err();
}

TEST_F(Running, OnceStopsOnASignalAndKeepsWhatIsUnfinished) {
  const std::string endless = scratch.write("endless.json", R"({"processors": {
    "read": {"type": "GetFile", "properties": {"Input Directory": "in"}}, "p": {"type": "Funnel"}}, "connections": [
    {"from": "read", "on": "success", "to": "p"}, {"from": "p", "on": "success", "to": "p"}]})");
  Process process({"run", endless, "--once"}, scratch.path());
  ASSERT_TRUE(eventually([&] { return fs::is_empty(scratch / "in"); }));
  process.signal(SIGTERM);
  EXPECT_EQ(process.wait(), 1);
  EXPECT_THAT(process.out(), AllOf(HasSubstr("Stopped after"), HasSubstr("1 flowfile remaining")));
}

TEST_F(Running, EndsOnASignalEvenWhileItIsBlocked) {
  const fs::path pipe = scratch / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  Process process({"run", pipe}, scratch.path());
  const std::ofstream silent_writer(pipe);
  process.signal(SIGTERM);
  EXPECT_EQ(process.wait(), 1);
  EXPECT_THAT(process.err(), HasSubstr("stopping at once"));
}

TEST(LiveTable, ShowsRatesAndDepthsOfTheBusiestProcessors) {
  cli::LiveTable progress;
  Statistics statistics{.processors = {{.name = "first", .sent = {{"success", {1000, 0}}}}, {"idle"}, {"last"}},
                        .queues = {{.queued = {5000, 0}, .max_count = 10'000, .to = "last"}}};
  EXPECT_THAT(progress.frame(statistics, std::chrono::seconds(1), 10), HasSubstr("idle"));
  statistics.processors[0].sent[0].load.count = 5000;
  EXPECT_THAT(
      progress.frame(statistics, std::chrono::seconds(3), 4),
      AllOf(ContainsRegex("first +5,000 +2,000"), ContainsRegex("last .* 5,000 +.##### "), Not(HasSubstr("idle"))));
}

}  // namespace
}  // namespace sluice::testing
