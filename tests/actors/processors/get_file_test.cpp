#include <cerrno>

#include <sys/stat.h>

#include <sluice/flows/os/file_metadata.hpp>

#include "tests/actors/processors/file_flow.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::ThrowsMessage;
using ::testing::UnorderedElementsAre;

class GetFileTest : public ::testing::Test, public testing::FileFlow {
 protected:
  static std::string flow(const std::string& properties = "", const std::string& keys = "") {
    return R"("processors": {"get": {"type": "GetFile", )" + keys +
           R"("properties": {"Input Directory": "#{root}/in",)" + properties + "}}}";
  }

  /// What a single pass takes.
  std::vector<std::string> pass(const std::string& properties = "") {
    passed.clear();
    start(flow(properties), Sources::single_pass);
    EXPECT_TRUE(engine->settle(1min));
    return taken();
  }

  std::vector<std::string> taken() { return contents("get.success"); }

  void write_aged(const std::string& name, const std::string& content, Duration age) {
    fs::last_write_time(scratch.write(name, content), std::chrono::file_clock::from_sys(now() - age));
  }
};

TEST_F(GetFileTest, TakesFilesOldestFirstAndRemovesThem) {
  write_aged("in/a", "newest", 1min);
  write_aged("in/sub/deep/b", "oldest", 3min);
  write_aged("in/c", "", 2min);
  EXPECT_THAT(pass(R"("Batch Size": 2)"), ElementsAre("oldest", "", "newest"));
  EXPECT_THAT(tree("in"), IsEmpty());
  EXPECT_EQ(log.str(), "");
}

TEST_F(GetFileTest, DescribesEachFile) {
  write_aged("in/sub/deep/b.txt", "b", 2h);
  write_aged("in/a.txt", "a", 1h);
  fs::permissions(scratch / "in/a.txt", fs::perms(0640));
  const FileStatus status = *files().status(scratch / "in/a.txt");
  ASSERT_THAT(pass(), ElementsAre("b", "a"));
  EXPECT_THAT(passed["get.success"][0].attributes,
              IsSupersetOf(AttributeMap{
                  {"filename", "b.txt"}, {"path", "sub/deep/"}, {"absolute.path", scratch / "in/sub/deep/"}}));
  const AttributeMap& top = passed["get.success"][1].attributes;
  EXPECT_THAT(top, IsSupersetOf(AttributeMap{{"path", "/"},
                                             {"absolute.path", scratch / "in/"},
                                             {"file.permissions", "rw-r-----"},
                                             {"file.owner", os::user_name(status.owner)},
                                             {"file.group", os::group_name(status.group)}}));
  for (const auto& [name, time] : {std::pair{"file.lastModifiedTime", status.modified},
                                   {"file.creationTime", status.created},
                                   {"file.lastAccessTime", status.accessed}}) {
    EXPECT_EQ(os::parse_file_time(top.at(name)), std::chrono::floor<std::chrono::seconds>(time)) << name;
  }
}

TEST_F(GetFileTest, AdoptsALargeFileWithoutCopyingIt) {
  const std::string large(kibibytes(300).bytes, 'x');
  scratch.write("in/a", large);
  fail("read", "/in/", EIO);
  EXPECT_TRUE(pass() == std::vector{large});
  EXPECT_THAT(tree("in"), IsEmpty());
}

TEST_F(GetFileTest, FiltersByNamePathSizeAndAge) {
  write_aged("in/a.csv", "a", 1min);
  write_aged("in/.b.csv", "bb", 2min);
  write_aged("in/x/c.txt", "ccc", 3min);
  write_aged("in/x/y/d.csv", "dddd", 4min);
  const auto with = [&](const std::string& properties) { return pass(R"("Keep Source File": true, )" + properties); };
  EXPECT_THAT(with(""), ElementsAre("dddd", "ccc", "a"));
  EXPECT_THAT(with(R"("File Filter": ".*csv")"), ElementsAre("dddd", "a"));
  EXPECT_THAT(with(R"("File Filter": ".*csv", "Ignore Hidden Files": false)"), ElementsAre("dddd", "bb", "a"));
  EXPECT_THAT(with(R"("Recurse Subdirectories": false)"), ElementsAre("a"));
  EXPECT_THAT(with(R"("Path Filter": "x/y")"), ElementsAre("dddd"));
  EXPECT_THAT(with(R"("Path Filter": ".*")"), ElementsAre("dddd", "ccc"));
  EXPECT_THAT(with(R"("Minimum File Size": "3 B", "Maximum File Size": "3 B")"), ElementsAre("ccc"));
  EXPECT_THAT(with(R"("Minimum File Age": "90 sec", "Maximum File Age": "210 sec")"), ElementsAre("ccc"));
}

TEST_F(GetFileTest, TakesAKeptFileAtEachListing) {
  scratch.write("in/a", "again");
  start(flow(R"("Keep Source File": true, "Polling Interval": "10 sec")"), Sources::run);
  simulation.advance(25s);
  EXPECT_THAT(taken(), ElementsAre("again", "again", "again"));
  EXPECT_EQ(tree("in"), (Tree{{"a", "again"}}));
}

TEST_F(GetFileTest, TakesOneBatchATurnFromOneListing) {
  for (int i = 0; i < 7; ++i) scratch.write("in/" + std::to_string(i), "x");
  int listings = 0;
  intercepted.before = [&](std::string_view operation, const std::string& path) {
    if (operation == "entries" && path == scratch / "in/") ++listings;
  };
  start(flow(R"("Batch Size": 3)", R"("every": "10 sec", )"), Sources::run);
  simulation.advance(15s);
  EXPECT_EQ(taken().size(), 6U);
  EXPECT_EQ(tree("in").size(), 1U);
  simulation.advance(10s);
  EXPECT_EQ(taken().size(), 7U);
  EXPECT_EQ(listings, 1);
}

TEST_F(GetFileTest, RestsWhileIdleAndCommitsNothing) {
  start(flow(), Sources::run);
  simulation.advance(1s);
  const Statistics before = engine->statistics();
  simulation.advance(10s);
  EXPECT_LE(engine->statistics().processors[0].runs - before.processors[0].runs, 40U);
  EXPECT_EQ(engine->statistics().commits, before.commits);
  write_aged("in/a", "late", 1min);
  simulation.advance(300ms);
  EXPECT_THAT(taken(), ElementsAre("late"));
}

TEST_F(GetFileTest, WaitsForAWriterHoweverLongItPauses) {
  std::ofstream writer(scratch / "in/a");
  if (files().open(scratch / "in/a", OpenMode::read)->writers() == Writers::unknown) GTEST_SKIP() << "no leases here";
  writer << "first half, " << std::flush;
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(times_logged("in/a is still being written"), 1);

  start(flow(), Sources::run);
  simulation.advance(1min);
  writer << "second half";
  writer.close();
  simulation.advance(1s);
  EXPECT_THAT(taken(), ElementsAre("first half, second half"));
}

TEST_F(GetFileTest, WithoutLeasesWaitsForAFileToStandStill) {
  intercepted.grants_leases = false;
  start(flow(), Sources::run);
  for (const char* content : {"1", "12", "123"}) {
    write_aged("in/a", content, 0s);
    write_aged("in/future", content, -1h);
    simulation.advance(45s);
  }
  EXPECT_THAT(taken(), IsEmpty());
  simulation.advance(30s);
  EXPECT_THAT(taken(), ElementsAre("123", "123"));

  engine.reset();
  write_aged("in/b", "fresh", 10s);
  EXPECT_THAT(pass(), ElementsAre("fresh"));
}

TEST_F(GetFileTest, GivesBackAFileThatAWriterOpensAtTheLastMoment) {
  scratch.write("in/a", "first");
  if (files().open(scratch / "in/a", OpenMode::read)->writers() == Writers::unknown) GTEST_SKIP() << "no leases here";
  std::ofstream writer;
  intercepted.before = [&](std::string_view operation, const std::string& path) {
    if (operation == "rename" && path == scratch / "in/a") writer.open(path, std::ios::app);
  };
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(tree("in"), (Tree{{"a", "first"}}));
}

TEST_F(GetFileTest, TakesAgainAFileThatGrewAfterItWasRead) {
  scratch.write("in/a", "first");
  start(flow(), Sources::single_pass);
  while (taken().empty() && tree("in").contains("a")) ASSERT_TRUE(step(1));
  ASSERT_EQ(tree("in").size(), 1U);
  std::ofstream(scratch / "in" / tree("in").begin()->first, std::ios::app) << " and more";
  ASSERT_TRUE(engine->settle(1min));
  EXPECT_THAT(pass(), ElementsAre("first and more"));
}

TEST_F(GetFileTest, DropsACopyOfAKeptFileThatChangedMeanwhile) {
  scratch.write("in/a", "first");
  intercepted.before = [&](std::string_view operation, const std::string& path) {
    if (operation == "read" && path == scratch / "in/a") scratch.write("in/a", "second");
  };
  EXPECT_THAT(pass(R"("Keep Source File": true)"), IsEmpty());
}

TEST_F(GetFileTest, CommitsManyTurnsTogetherIfNothingPacesThem) {
  for (int file = 0; file < 100; ++file) scratch.write(fmt::format("in/{}", file), "x");
  EXPECT_EQ(pass(R"("Batch Size": 2)").size(), 100U);
  EXPECT_LT(engine->statistics().commits, 10U);
}

TEST_F(GetFileTest, TwoOnOneDirectoryTakeEachFileOnce) {
  std::vector<std::string> all;
  for (int i = 0; i < 40; ++i) scratch.write("in/" + std::to_string(i), all.emplace_back(std::to_string(i)));
  const std::string get = R"({"type": "GetFile", "properties": {
    "Input Directory": "#{root}/in", "Batch Size": 3, "File Filter": ".*", "Ignore Hidden Files": false}})";
  start(R"("processors": {"one": )" + get + R"(, "two": )" + get + "}", Sources::single_pass);
  ASSERT_TRUE(engine->settle(1min));
  std::vector<std::string> both = contents("one.success");
  for (const std::string& content : contents("two.success")) both.push_back(content);
  EXPECT_THAT(both, ::testing::UnorderedElementsAreArray(all));
  EXPECT_THAT(tree("in"), IsEmpty());
}

TEST_F(GetFileTest, LeavesPrivateNamesAndDataDirectoriesWhateverTheFilters) {
  data_directory = "in/data";
  scratch.write("in/.sluice-put-1", "unfinished");
  scratch.write("in/.sluice-get-1", "another's");
  scratch.write("in/.other", "wanted");
  simulation.advance(2h);
  EXPECT_THAT(pass(R"("File Filter": ".*", "Ignore Hidden Files": false)"), ElementsAre("wanted"));
  EXPECT_EQ(times_logged(".sluice-get-1 was being taken by a GetFile of another name"), 1);
}

TEST_F(GetFileTest, TakesAnyNameThatTheFilterAdmits) {
  const std::vector<std::string> names{"caf\xe9", "two\nlines", std::string(255, 'n'), "${x} -rf"};
  for (const std::string& name : names) scratch.write("in/" + name, name);
  EXPECT_THAT(pass(R"("File Filter": "(?s).*")"), ::testing::UnorderedElementsAreArray(names));
  for (const Passed& each : passed["get.success"]) EXPECT_EQ(each.attributes.at("filename"), each.content);
}

TEST_F(GetFileTest, CopiesALinksTargetAndNeitherLoopsNorClimbs) {
  const std::string large(mebibytes(2).bytes, 'x');
  scratch.write("beside/target", large);
  scratch.write("linked/b", "b");
  scratch.write("in/real/c", "c");
  fs::create_symlink("../beside/target", scratch / "in/link");
  fs::create_symlink("real/c", scratch / "in/z");
  fs::create_symlink("../linked", scratch / "in/directory");
  fs::create_symlink("real", scratch / "in/alias");
  fs::create_symlink(".", scratch / "in/self");
  fs::create_symlink("..", scratch / "in/up");
  EXPECT_THAT(pass(R"("Follow Symbolic Links": true)"), UnorderedElementsAre(large, "b", "c", "c"));
  EXPECT_FALSE(fs::is_symlink(scratch / "in/link"));
  EXPECT_EQ(fs::hard_link_count(scratch / "beside/target"), 1U);
  EXPECT_EQ(fs::file_size(scratch / "beside/target"), large.size());
}

TEST_F(GetFileTest, WarnsOnceOfWhatItCannotTakeAndGoesOn) {
  for (const char* name : {"good", "unreadable", "sticky", "closed/a", "fixed/a"})
    scratch.write("in" / fs::path(name), name);
  ASSERT_EQ(mkfifo((scratch / "in/pipe").c_str(), 0600), 0);
  fs::create_symlink("nowhere", scratch / "in/dangling");
  fs::create_symlink("circle", scratch / "in/circle");
  intercepted.read_only_directory = scratch / "in/fixed/";
  intercepted.before = [](std::string_view operation, const std::string& path) {
    if (path.ends_with("unreadable") || path.ends_with("closed/")) throw FileError(operation, path, EACCES);
    if (operation == "rename" && path.ends_with("sticky")) throw FileError(operation, path, EPERM);
  };
  start(flow(), Sources::run);
  simulation.advance(2min);
  EXPECT_THAT(taken(), ElementsAre("good"));
  for (const char* name :
       {"in/unreadable", "in/sticky", "in/closed", "in/fixed", "in/pipe", "in/dangling", "in/circle"}) {
    EXPECT_EQ(times_logged(name), 1) << name;
  }
  EXPECT_LT(engine->statistics().commits, 20U);

  heal();
  simulation.advance(1min);
  EXPECT_THAT(taken(), UnorderedElementsAre("good", "unreadable", "sticky", "closed/a"));
}

TEST_F(GetFileTest, NeedsItsDirectoryToStartAndOutlastsItsAbsenceLater) {
  fs::remove(scratch / "in");
  EXPECT_THAT([&] { pass(); }, ThrowsMessage<Error>(HasSubstr("there is no input directory")));
  EXPECT_FALSE(fs::exists(scratch / "data"));

  fs::create_directory(scratch / "in");
  start(flow(), Sources::run);
  fs::remove(scratch / "in");
  simulation.advance(1s);
  EXPECT_THAT(engine->statistics().processors[0].outage, HasSubstr("restore the input directory"));
  scratch.write("in/a", "back");
  simulation.advance(5min);
  EXPECT_THAT(taken(), ElementsAre("back"));
}

TEST_F(GetFileTest, RunningOutOfDescriptorsIsAnOutage) {
  for (const char* operation : {"entries", "open"}) {
    scratch.write("in/sub/a", operation);
    fail(operation, "/in/sub/", EMFILE);
    start(flow(), Sources::run);
    simulation.advance(1s);
    EXPECT_THAT(engine->statistics().processors[0].outage, HasSubstr("Too many open files")) << operation;
    heal();
    simulation.advance(1min);
  }
  EXPECT_THAT(taken(), ElementsAre("entries", "open"));
}

TEST_F(GetFileTest, KeepsAClaimWhileItsDirectoryIsAway) {
  scratch.write("in/a", "a");
  start(flow(), Sources::single_pass);
  while (tree("in").contains("a")) ASSERT_TRUE(step(1));
  crash();
  fs::rename(scratch / "in", scratch / "away");
  scratch.write("in/stray", "stray");
  start(flow(), Sources::run);
  simulation.advance(1s);
  EXPECT_THAT(engine->statistics().processors[0].outage, HasSubstr("half taken"));
  fs::remove_all(scratch / "in");
  fs::rename(scratch / "away", scratch / "in");
  EXPECT_THAT(pass(), ElementsAre("a"));
  EXPECT_THAT(tree("in"), IsEmpty());
}

TEST_F(GetFileTest, LeavesFilesUnderTheirOwnNamesWhileTheDataDiskIsFull) {
  const Tree input{{"a", std::string(mebibytes(2).bytes, 'x')}};
  fs::create_hard_link(scratch.write("in/a", input.at("a")), scratch / "second name");
  start(flow(), Sources::run);
  fail("write", "/data/content/", ENOSPC);
  simulation.advance(10s);
  EXPECT_THAT(engine->statistics().processors[0].outage, HasSubstr("No space left"));
  EXPECT_TRUE(tree("in") == input);
  heal();
  simulation.advance(5min);
  EXPECT_EQ(taken().size(), 1U);
  EXPECT_THAT(tree("in"), IsEmpty());
}

}  // namespace
}  // namespace sluice
