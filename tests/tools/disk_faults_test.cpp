// The real command on a disk that loses power, fails or fills up. tests/support/faulty_disk.cpp makes the first two.

#include <algorithm>
#include <atomic>
#include <future>
#include <random>

#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>

#include <sluice/storage/store/schema.hpp>

#include "tests/support/main_job.hpp"
#include "tests/support/process.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;
using ::testing::HasSubstr;

/// The main job on a file that is copied and one that is adopted. It writes each file and each report under its uuid,
/// so a flowfile that was made twice shows, and one that was only written twice does not.
class Job {
 public:
  Job() {
    json::object flow = json::parse(directory.read(fs::absolute("examples/wait-notify.json"))).as_object();
    flow["parameters"] = {{"in", (disk / "in").native()}, {"out", (disk / "out").native()}, {"chunk_lines", 100}};
    flow["processors"].as_object()["name"] =
        json::parse(R"({"type": "UpdateAttribute", "properties": {"filename": "${uuid}"}})");
    json::array& connections = flow["connections"].as_array();
    connections.back().as_object()["from"] = "name";
    for (const char* from : {"wait-chunks", "report"}) {
      connections.push_back({{"from", from}, {"on", "success"}, {"to", "name"}});
    }
    directory.write("flow.json", json::serialize(flow));
    directory.write("disk/in/small.txt", small_);
    directory.write("disk/in/large.txt", large_);
  }

  Finished run(const std::string& plan = {}) const {
    directory.write("plan", plan);
    return run_sluice({"run", "flow.json", "--once", "--data", disk / "data"}, directory.path());
  }

  /// What is wrong after a run that should have finished the job, or nothing.
  std::string fault(const Finished& last) const {
    if (last.exit_code != 0) return fmt::format("exit {}: {}{}", last.exit_code, last.err, last.out);
    if (!fs::is_empty(disk / "in")) return "input is left: " + last.err;
    std::multiset<std::string> outputs;
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(disk / "out", missing)) {
      const std::string text = directory.read(entry);
      outputs.insert(text == small_        ? "small"
                     : text == large_      ? "large"
                     : text.ends_with('}') ? counts_in_report(text)
                                           : "?");
    }
    if (outputs != std::multiset<std::string>{"small", "large", expected_counts(25, 100), expected_counts(301, 100)}) {
      return "the output is " + ::testing::PrintToString(outputs);
    }
    FileSystem files;
    const recovery::Verification stored = store::Store(disk / "data", files, store::Store::Access::read_only).verify();
    if (!stored.findings.empty()) return stored.findings.front().message;
    return stored.content_files == 0 ? "" : "content is still counted as needed";
  }

  static std::vector<fs::path> entries_of(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

  std::vector<fs::path> images() const {
    std::vector<fs::path> all = entries_of(directory / "images");
    std::ranges::sort(all);
    return all;
  }

  void restore(const fs::path& image) const {
    // GetFile knows its input directory by the inode, which a real power loss leaves as it is.
    for (const fs::path& file : entries_of(disk / "in")) fs::remove(file);
    for (const fs::path& file : entries_of(image / "in")) fs::rename(file, disk / "in" / file.filename());
    fs::rename(disk / "in", image / "in");
    fs::remove_all(disk);
    fs::rename(image, disk);
  }

  std::string fault_after_restart(const fs::path& image) const {
    restore(image);
    return fault(run());
  }

  ScratchDirectory directory;
  const fs::path disk = fs::canonical(directory.path()) / "disk";

 private:
  const std::string small_ = numbered_lines(25);
  const std::string large_ = numbered_lines(301, 899);
};

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs yet, or any more
class FaultyDisk : public ::testing::Test {
 protected:
  FaultyDisk() {
    setenv("LD_PRELOAD", FAULTY_DISK_LIBRARY, 1);
    const char* options = getenv("ASAN_OPTIONS");
    setenv("ASAN_OPTIONS", fmt::format("verify_asan_link_order=0:{}", options != nullptr ? options : "").c_str(), 1);
  }
  ~FaultyDisk() override { unsetenv("LD_PRELOAD"); }
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(FaultyDisk, APowerLossAtAnySyncLosesNothingAndRepeatsNothing) {
  const Job job;
  ASSERT_EQ(job.fault(job.run("record")), "");
  const std::vector<fs::path> images = job.images();
  EXPECT_GT(images.size(), 30U);
  RecordProperty("images", static_cast<int>(images.size()));
  for (const fs::path& image : images) EXPECT_EQ(job.fault_after_restart(image), "") << image.filename();
}

/// Small files from GetFile to PutFile. Twenty that come at once are taken in one batch, and synced together.
class ManyFiles : public FaultyDisk {
 protected:
  /// `schedule` is empty, or more keys for GetFile.
  void prepare(std::string_view schedule, int count) {
    file_count = count;
    job.directory.write("flow.json", fmt::format(R"({{"processors": {{
      "read": {{"type": "GetFile", {1} "properties": {{"Input Directory": "{0}/in", "Batch Size": 1}}}},
      "write": {{"type": "PutFile", "terminate": ["success"], "properties": {{"Directory": "{0}/out"}}}}}},
      "connections": [{{"from": "read", "on": "success", "to": "write"}}]}})",
                                                 job.disk.native(), schedule));
    for (const fs::path& file : Job::entries_of(job.disk / "in")) fs::remove(file);
    fs::create_directory(job.disk / "out");
    for (int file = 0; file < file_count; ++file)
      job.directory.write(fmt::format("disk/in/{}", file), std::to_string(file));
  }

  /// Whether a restart from the image ends with each file in the output, and nothing else anywhere.
  bool recovers_from(const fs::path& image) const {
    job.restore(image);
    if (job.run().exit_code != 0 || !fs::is_empty(job.disk / "in")) return false;
    const std::vector<fs::path> written = Job::entries_of(job.disk / "out");
    return std::ssize(written) == file_count && std::ranges::all_of(written, [&](const fs::path& file) {
             return job.directory.read(file) == file.filename();
           });
  }

  const Job job;
  int file_count = 0;
};

// After the first few of these commits, content and provenance are copied into the database, and not synced.
TEST_F(ManyFiles, SurviveAPowerLossAtAnySyncOfAStreamOfSmallCommits) {
  prepare(R"("every": "1 ms",)", 7);
  ASSERT_EQ(job.run("record").exit_code, 0);
  for (const fs::path& image : job.images()) EXPECT_TRUE(recovers_from(image)) << image.filename();
}

TEST_F(ManyFiles, SurviveAPowerLossAtAnySync) {
  prepare("", 20);
  ASSERT_EQ(job.run("record").exit_code, 0);
  for (const fs::path& image : job.images()) EXPECT_TRUE(recovers_from(image)) << image.filename();
}

TEST_F(ManyFiles, DoNotSurviveItWithoutTheirSyncs) {
  prepare("", 20);
  ASSERT_EQ(job.run("record /disk/out/").exit_code, 0);
  EXPECT_FALSE(recovers_from(job.images().back()));
}

class MissingSync : public FaultyDisk, public ::testing::WithParamInterface<std::pair<const char*, const char*>> {};

TEST_P(MissingSync, IsFoundByThePowerLossTest) {
  const Job job;
  ASSERT_EQ(job.fault(job.run(fmt::format("record {}", GetParam().second))), "");
  std::vector<fs::path> images = job.images();
  std::ranges::shuffle(images, std::mt19937(images.size()));  // finds one sooner
  EXPECT_TRUE(std::ranges::any_of(images, [&](const auto& image) { return !job.fault_after_restart(image).empty(); }));
}

INSTANTIATE_TEST_SUITE_P(
    Of, MissingSync,
    ::testing::Values(std::pair("Content", "/data/content/0"), std::pair("ContentDirectory", "/data/content fsync"),
                      std::pair("DatabasePages", "/data.mdb fsync"), std::pair("DatabaseRoot", "/data.mdb O_DSYNC"),
                      std::pair("InputDirectory", "/disk/in fsync"), std::pair("Output", "/disk/out/"),
                      std::pair("OutputDirectory", "/disk/out fsync")),
    [](const auto& it) { return it.param.first; });

TEST_F(FaultyDisk, WhicheverWriteFailsTheJobEndsRightWithNoHelp) {
  std::atomic<int> next = 1;
  const auto fail_in_turn = [&] {
    for (;;) {
      const Job job;
      Finished run = job.run(fmt::format("fail {}", next++));
      const std::string failed = job.directory.read("failed");
      if (run.exit_code == 2) {
        EXPECT_THAT(run.err, ::testing::ContainsRegex("No space left|Input/output error")) << failed;
        run = job.run();
      }
      // A run that ends while provenance cannot be written says so.
      if (run.exit_code == 1 && run.out.find("goes on without provenance") != std::string::npos) run.exit_code = 0;
      EXPECT_EQ(job.fault(run), "") << failed;
      if (failed.empty()) return;
    }
  };
  // Most of the time goes into backing off.
  std::vector<std::future<void>> turns(4);
  for (auto& turn : turns) turn = std::async(std::launch::async, fail_in_turn);
  for (auto& turn : turns) turn.get();
  EXPECT_GT(next, 60);
  RecordProperty("writes", next);
}

/// A data directory on a file system of 16 MB, and 40 MB to pass through it.
class FullDisk : public ::testing::Test {
 protected:
  static constexpr int file_count = 40;

  void SetUp() override {
    fs::create_directory(small);
    is_mounted_ = unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                  mount("tmpfs", small.c_str(), "tmpfs", 0, "size=16m") == 0;
    if (!is_mounted_) GTEST_SKIP() << "this user may not mount a tmpfs: " << std::generic_category().message(errno);
    fs::create_directory(directory / "in");
  }
  void TearDown() override {
    if (is_mounted_) umount2(small.c_str(), MNT_DETACH);
  }

  static std::string content(int file) { return std::string(1'000'000, static_cast<char>('A' + file)); }

  void add_input() const {
    for (int file = 0; file < file_count; ++file) directory.write(fmt::format("in/{}", file), content(file));
  }

  std::vector<std::string> command(bool writes, bool keeps = false) const {
    directory.write("flow.json", fmt::format(R"({{"processors": {{
      "read": {{"type": "GetFile", "properties": {{"Input Directory": "in", "Batch Size": 100, "Keep Source File": {}}}}},
      "write": {{"type": "PutFile", "disabled": {}, "terminate": ["success"], "properties": {{"Directory": "out"}}}}}},
      "connections": [{{"from": "read", "on": "success", "to": "write"}}]}})",
                                             keeps, !writes));
    return {"run", "flow.json", "--data", small / "data"};
  }

  Finished once(bool writes, bool keeps = false) const {
    std::vector<std::string> arguments = command(writes, keeps);
    arguments.emplace_back("--once");
    return run_sluice(arguments, directory.path());
  }

  void fill_up() const { std::ofstream(small / "filler") << std::string(20'000'000, 'x'); }

  std::string outage() const {
    FileSystem files;
    return store::read_outages(store::Store(small / "data", files, store::Store::Access::read_only))["read"];
  }

  bool has_all_arrived() const {
    for (int file = 0; file < file_count; ++file) {
      if (!fs::exists(directory / fmt::format("out/{}", file))) return false;
    }
    for (int file = 0; file < file_count; ++file)
      EXPECT_TRUE(directory.read(fmt::format("out/{}", file)) == content(file));
    return fs::is_empty(directory / "in");
  }

  ScratchDirectory directory;
  const fs::path small = directory / "small";

 private:
  bool is_mounted_ = false;
};

TEST_F(FullDisk, SourcesStopAtTheReserveAndTheFlowDrainsThoughSomeoneTakesThatToo) {
  add_input();
  const Finished stuck = once(false);
  EXPECT_EQ(stuck.exit_code, 1);
  EXPECT_THAT(stuck.err, HasSubstr("read: pauses until there is room: the disk of"));
  EXPECT_GT(fs::space(small).available, 1'000'000U);

  fill_up();
  ASSERT_EQ(fs::space(small).available, 0U);
  const Finished drained = once(true);
  EXPECT_EQ(drained.exit_code, 0) << drained.err << drained.out;
  EXPECT_TRUE(has_all_arrived());
}

TEST_F(FullDisk, WorkResumesUnaidedWhenSomeoneElseMakesRoom) {
  Process sluice(command(true), directory.path());
  ASSERT_TRUE(eventually([&] { return sluice.err().find("running") != std::string::npos; }));
  fill_up();
  add_input();
  ASSERT_TRUE(eventually([&] { return !outage().empty(); })) << sluice.err();
  EXPECT_THAT(outage(), HasSubstr("full"));
  EXPECT_THAT(sluice.err(), HasSubstr("pauses until there is room"));

  fs::remove(small / "filler");
  EXPECT_TRUE(eventually([&] { return has_all_arrived() && outage().empty(); })) << sluice.err();
  sluice.signal(SIGTERM);
  EXPECT_EQ(sluice.wait(), 0);
}

TEST_F(FullDisk, ASinglePassThatKeepsItsInputTakesAllOfIt) {
  add_input();
  const Finished run = once(true, true);
  EXPECT_EQ(run.exit_code, 0) << run.err << run.out;
  for (int file = 0; file < file_count; ++file)
    EXPECT_TRUE(directory.read(fmt::format("out/{}", file)) == content(file));
}

}  // namespace
}  // namespace sluice::testing
