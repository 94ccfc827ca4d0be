#include <cerrno>
#include <fstream>
#include <thread>

#include "tests/actors/processors/file_flow.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

class Files : public testing::FileFlow {
 public:
  void run_once(const std::string& members) {
    start(members, Sources::single_pass);
    ASSERT_TRUE(engine->settle(1min));
  }

  void append(const std::string& name, const std::string& text) const {
    std::ofstream(scratch / name, std::ios::app | std::ios::binary) << text;
  }
  void rename(const std::string& from, const std::string& to) const { fs::rename(scratch / from, scratch / to); }
  void age(const std::string& name, Duration by) const {
    fs::last_write_time(scratch / name, fs::last_write_time(scratch / name) - by);
  }

  /// Those since the last call.
  std::vector<std::string> take(const std::string& attribute = "") {
    std::vector<std::string> values;
    for (const Passed& each : std::exchange(passed["p.success"], {})) {
      values.push_back(attribute.empty() ? each.content : each.attributes.at(attribute));
    }
    return values;
  }
};

std::string lister(const std::string& more = "") {
  return R"("processors": {"p": {"type": "ListFile", "properties": {"Input Directory": "#{root}/in", )" + more + "}}}";
}

TEST(ListFile, ListsEachFileOnceWhateverItsDateAndAgainWhenItChanges) {
  Files files;
  files.scratch.write("in/new", "1");
  files.run_once(lister());
  EXPECT_THAT(files.take("path"), ElementsAre("./"));

  files.scratch.write("in/sub/old", "2");
  files.age("in/sub/old", 24h);
  fs::last_write_time(files.scratch.write("in/same", "3"), fs::last_write_time(files.scratch / "in/new"));
  files.run_once(lister());
  EXPECT_THAT(files.take("filename"), ElementsAre("old", "same"));

  files.append("in/new", "more");
  files.run_once(lister());
  EXPECT_THAT(files.take("file.size"), ElementsAre("5"));
}

TEST(ListFile, ForgetsAFileThatHasGoneButNotOneThatItCouldNotSee) {
  Files files;
  files.scratch.write("in/sub/a", "");
  files.scratch.write("in/b", "");
  files.run_once(lister());
  files.take();
  files.rename("in/b", "b");
  files.fail("entries", "sub", EACCES);
  files.run_once(lister());
  files.heal();
  files.rename("b", "in/b");
  files.run_once(lister());
  EXPECT_THAT(files.take("filename"), ElementsAre("b"));
}

TEST(ListFile, ListsANewFileWithTheNameSizeAndDateOfOneThatWasRemoved) {
  Files files;
  const auto date = fs::file_time_type::clock::now() - 24h;
  for (const char* content : {"1", "2"}) {
    fs::remove(files.scratch / "in/a");
    fs::last_write_time(files.scratch.write("in/a", content), date);
    const FileStatus status = *files.files().status(files.scratch / "in/a");
    if (status.created == status.modified) GTEST_SKIP() << "no birth times here";
    files.run_once(lister());
    EXPECT_THAT(files.take("filename"), ElementsAre("a"));
    std::this_thread::sleep_for(20ms);  // a tick of the kernel's clock
  }
}

TEST(ListFile, WhileIdleLooksAtFarLessThanTenTimesAsMuchForTenTimesTheFiles) {
  const auto files_looked_at = [](int count) {
    Files files;
    for (int file = 0; file < count; ++file) files.scratch.write(fmt::format("in/{}", file), "");
    files.run_once(lister());
    int looked_at = 0;
    files.intercepted.before = [&](std::string_view operation, const std::string& path) {
      if (operation == "entries" && path == files.scratch / "in/") looked_at += count;
    };
    files.start(lister(), Sources::run);
    files.simulation.advance(15s);
    files.heal();
    return looked_at;
  };
  EXPECT_LT(files_looked_at(2000), 4 * files_looked_at(200));
}

TEST(ListFile, NoticesAChangeAndARemovalAfterListingsThatFoundNothingNew) {
  Files files;
  files.scratch.write("in/a", "1");
  files.scratch.write("in/b", "1");
  files.start(lister(), Sources::run);
  files.simulation.advance(5s);
  files.take();
  files.append("in/a", "2");
  files.rename("in/b", "b");
  files.simulation.advance(5s);
  EXPECT_THAT(files.take("filename"), ElementsAre("a"));
  files.rename("b", "in/b");
  files.simulation.advance(5s);
  EXPECT_THAT(files.take("filename"), ElementsAre("b"));
}

TEST(ListFile, LeavesAFileThatIsBeingWritten) {
  Files files;
  std::ofstream writer(files.scratch / "in/a");
  files.start(lister(), Sources::run);
  files.simulation.advance(1s);
  EXPECT_THAT(files.take(), IsEmpty());
  writer.close();
  files.simulation.advance(3s);
  EXPECT_THAT(files.take("filename"), ElementsAre("a"));
}

TEST(ListFile, StartsAtItsWindowOrRemembersNothingIfAskedTo) {
  Files files;
  files.scratch.write("in/old", "");
  files.age("in/old", 4h);
  files.scratch.write("in/new", "");
  for (int run = 0; run < 2; ++run) {
    files.run_once(lister(R"("Listing Strategy": "entities", "Entity Tracking Initial Listing Target": "window")"));
  }
  EXPECT_THAT(files.take("filename"), ElementsAre("new"));
  files.run_once(lister(R"("Listing Strategy": "none")"));
  EXPECT_THAT(files.take("filename"), ElementsAre("old", "new"));
}

std::string fetcher(const std::string& conflict = "Rename") {
  return R"("processors": {
      "list": {"type": "ListFile", "properties": {"Input Directory": "#{root}/in"}},
      "p": {"type": "FetchFile", "properties": {"Completion Strategy": "Move File",
            "Move Destination Directory": "#{root}/done", "Move Conflict Strategy": ")" +
         conflict + R"("}},
      "put": {"type": "PutFile", "properties": {"Directory": "#{root}/out/${uuid}"}}},
    "connections": [{"from": "list", "on": "success", "to": "p"}, {"from": "p", "on": "success", "to": "put"}])";
}

std::vector<std::string> contents_of(const Files::Tree& tree) {
  std::vector<std::string> contents;
  for (const auto& [name, content] : tree) contents.push_back(content);
  return contents;
}

TEST(FetchFile, FetchesAndMovesEachListedFileOnceWhereverTheEngineCrashes) {
  bool cut_short = true;
  for (int messages = 0; cut_short && !HasFailure(); messages += 3) {
    SCOPED_TRACE(messages);
    Files files;
    files.scratch.write("in/a", "a");
    files.scratch.write("in/b", "b");
    files.start(fetcher(), Sources::single_pass);
    cut_short = files.step(messages);
    files.crash();
    files.run_once(fetcher());
    EXPECT_THAT(files.tree("in"), IsEmpty());
    EXPECT_THAT(contents_of(files.tree("done")), ElementsAre("a", "b"));
    EXPECT_THAT(contents_of(files.tree("out")), UnorderedElementsAre("a", "b"));
  }
}

TEST(FetchFile, SettlesAConflictAsToldOnOneFileSystemOrTwo) {
  using Contents = std::vector<std::string>;
  for (const bool crosses : {false, true}) {
    for (const auto& [conflict, done] : std::map<std::string, Contents>{
             {"Rename", {"new", "old"}}, {"Replace File", {"new"}}, {"Keep Existing", {"old"}}, {"Fail", {"old"}}}) {
      Files files;
      files.scratch.write("in/a.txt", "new");
      files.scratch.write("done/a.txt", "old");
      files.intercepted.before = [&](std::string_view operation, const std::string& path) {
        if (crosses && operation.starts_with("rename") && fs::path(path) == files.scratch / "in/a.txt")
          throw FileError("move", path, EXDEV);
      };
      files.run_once(fetcher(conflict));
      EXPECT_EQ(contents_of(files.tree("done")), done) << conflict;
      EXPECT_EQ(files.tree("in").size(), conflict == "Fail" ? 1U : 0U) << conflict;
      EXPECT_EQ(files.passed["p.failure"].size(), conflict == "Fail" ? 1U : 0U) << conflict;
      files.heal();
    }
  }
}

TEST(FetchFile, FailsAFileThatChangesAsItIsRead) {
  Files files;
  files.scratch.write("in/a", "a");
  files.intercepted.before = [&](std::string_view operation, const std::string& path) {
    if (operation == "read" && fs::path(path) == files.scratch / "in/a") files.append("in/a", "+");
  };
  files.run_once(fetcher());
  EXPECT_THAT(files.tree("in"), ElementsAre(Pair("a", "a+")));
  EXPECT_THAT(files.take(), IsEmpty());
  EXPECT_EQ(files.passed["p.failure"].size(), 1U);
}

TEST(FetchFile, LeavesAFileThatChangesBeforeTheCommit) {
  Files files;
  files.scratch.write("in/a", "a");
  int opened = 0;  // by ListFile, to fetch it, and to move it
  files.intercepted.before = [&](std::string_view operation, const std::string& path) {
    if (operation == "open" && fs::path(path) == files.scratch / "in/a" && ++opened == 3) files.append("in/a", "+");
  };
  files.run_once(fetcher());
  EXPECT_THAT(files.tree("in"), ElementsAre(Pair("a", "a+")));
  EXPECT_EQ(files.times_logged("stays where it is"), 1);
}

TEST(FetchFile, TellsAFileThatMayNotBeRead) {
  Files files;
  const std::string path = files.scratch.write("in/a", "a");
  files.fail("open", path, EACCES);
  files.start(R"("processors": {"p": {"type": "FetchFile", "properties": {"File to Fetch": "${f}"}}})", Sources::off);
  files.engine->send("p", {{{{"f", path}}}});
  files.engine->settle();
  EXPECT_EQ(files.passed["p.permission.denied"].size(), 1U);
}

std::string tailer(const std::string& more = "") {
  return R"("processors": {"p": {"type": "TailFile", "properties": {"File(s) to Tail": "#{root}/in/app.log", )" + more +
         "}}}";
}

constexpr const char* rolling = R"("Rolling Filename Pattern": "${filename}.log.*")";

/// With the engine running all along, or started anew for each look.
class TailFile : public ::testing::TestWithParam<bool>, public Files {
 protected:
  std::string look(const std::string& properties = rolling) {
    if (GetParam()) {
      run_once(tailer(properties));
    } else {
      if (!engine) start(tailer(properties), Sources::run);
      simulation.advance(1s);
    }
    std::string text;
    for (const std::string& piece : take()) text += piece + '|';
    return text;
  }
};

TEST_P(TailFile, SendsWholeLinesAndTheLastOneAfterARotation) {
  append("in/app.log", "a\r\nb");
  EXPECT_EQ(look(""), "a\r\n|");
  rename("in/app.log", "in/elsewhere");
  append("in/app.log", "c\nd\r");
  EXPECT_EQ(look(""), "b|c\n|");
  append("in/app.log", "\n");
  EXPECT_EQ(look(""), "d\r\n|");
}

TEST_P(TailFile, SendsNothingAgainForATouchOrAnotherRename) {
  append("in/app.log.1", "before\n");
  append("in/app.log", "a\n");
  EXPECT_EQ(look(), "a\n|");
  rename("in/app.log.1", "in/app.log.2");
  rename("in/app.log", "in/app.log.1");
  append("in/app.log", "a\n");
  EXPECT_EQ(look(), "a\n|");
  for (const char* name : {"in/app.log", "in/app.log.1", "in/app.log.2"}) age(name, -1h);
  EXPECT_EQ(look(), "");
}

TEST_P(TailFile, CatchesUpOnSeveralRotationsInOrder) {
  append("in/app.log", "a\n");
  look();
  append("in/app.log", "b\n");
  rename("in/app.log", "in/app.log.2");
  age("in/app.log.2", 1min);
  append("in/app.log.1", "c\n");
  append("in/app.log", "d\n");
  EXPECT_EQ(look(), "b\n|c\n|d\n|");
}

TEST_P(TailFile, GoesOnInTheCopyOfATruncatedFile) {
  append("in/app.log", "a\nb");
  look();
  fs::copy_file(scratch / "in/app.log", scratch / "in/app.log.1");
  EXPECT_EQ(look(), "");
  scratch.write("in/app.log", "longer than before\n");
  EXPECT_EQ(look(), "b|longer than before\n|");
  EXPECT_EQ(look(), "");
}

TEST_P(TailFile, WaitsForZerosToBeFilledInButNotForEver) {
  append("in/app.log", "a\n\0\0c\n"s);
  EXPECT_EQ(look(), "a\n|");
  std::fstream(scratch / "in/app.log") << "a\nb\nc\n\0\n"s;
  EXPECT_EQ(look(), "b\nc\n|");
  simulation.advance(6s);
  EXPECT_EQ(look(), "\0\n|"s);
}

TEST_P(TailFile, LeavesOutTheHoleAfterATruncation) {
  append("in/app.log", "abc\n");
  look();
  scratch.write("in/app.log", "\0\0\0\0d\n"s);
  age("in/app.log", 1min);
  EXPECT_EQ(look(), "d\n|");
}

INSTANTIATE_TEST_SUITE_P(Restarting, TailFile, ::testing::Bool());

TEST(TailFileOnce, HoldsAMessageUntilTheNextBeginsOrItPassesTheStatedSize) {
  Files files;
  files.append("in/app.log", "1\n at x\n2\n at 3\n");
  files.start(tailer(R"("Line Start Pattern": "\\d", "Max Buffer Size": "20 B")"), Sources::run);
  files.simulation.advance(1s);
  EXPECT_THAT(files.take(), ElementsAre("1\n at x\n"));
  files.append("in/app.log", " at a great length\n");
  files.simulation.advance(1s);
  EXPECT_THAT(files.take(), ElementsAre("2\n at 3\n at a great length\n"));
}

TEST(TailFileOnce, StartsWhereItIsTold) {
  using Pieces = std::vector<std::string>;
  for (const auto& [position, expected] : std::map<std::string, Pieces>{{"Beginning of Time", {"a\n", "b\n", "c\n"}},
                                                                        {"Beginning of File", {"b\n", "c\n"}},
                                                                        {"Current Time", {"c\n"}}}) {
    Files files;
    files.append("in/app.log.1", "a\n");
    files.append("in/app.log", "b\n");
    const std::string flow = tailer(rolling + R"(, "Initial Start Position": ")"s + position + '"');
    files.run_once(flow);
    files.append("in/app.log", "c\n");
    files.run_once(flow);
    EXPECT_EQ(files.passed["p.success"].back().attributes.at("filename"), "app.2-4.log");
    EXPECT_EQ(files.take(), expected);
  }
}

TEST(TailFileOnce, ReadsADeletedFileToItsEndAndWaitsForItsWriter) {
  Files files;
  std::ofstream writer(files.scratch / "in/app.log");
  files.start(tailer(), Sources::run);
  files.simulation.advance(1s);
  fs::remove(files.scratch / "in/app.log");
  files.simulation.advance(1s);
  writer << "a\nb" << std::flush;
  files.simulation.advance(1s);
  writer << "c";
  writer.close();
  files.simulation.advance(5s);
  EXPECT_THAT(files.take(), ElementsAre("a\n", "bc"));
}

TEST(TailFileOnce, FollowsSeveralFilesFromOneTailedNameToAnother) {
  Files files;
  const std::string flow = R"("processors": {"p": {"type": "TailFile", "properties": {"Tailing mode": "Multiple files",
      "Base directory": "#{root}/in", "File(s) to Tail": "sub/.*\\.log", "Recursive lookup": true}}})";
  for (const char* name : {"sub/a.log", "sub/stale.log", "other.log"}) files.scratch.write("in/"s + name, name + "\n"s);
  files.age("in/sub/stale.log", 25h);
  files.run_once(flow);
  files.rename("in/sub/a.log", "in/sub/a.1.log");
  files.append("in/sub/a.log", "new\n");
  files.run_once(flow);
  EXPECT_THAT(files.take(), ElementsAre("sub/a.log\n", "new\n"));
}

TEST(TailFileOnce, SendsEachLineOnceWhereverTheEngineCrashes) {
  const std::string flow = R"("processors": {
      "p": {"type": "TailFile", "properties": {"File(s) to Tail": "#{root}/in/app.log",
                                               "Rolling Filename Pattern": "app.log.*"}},
      "put": {"type": "PutFile", "properties": {"Directory": "#{root}/out/${uuid}"}}},
    "connections": [{"from": "p", "on": "success", "to": "put", "max_count": 1}])";
  bool cut_short = true;
  for (int messages = 0; cut_short && !::testing::Test::HasFailure(); messages += 3) {
    Files files;
    files.append("in/app.log", "a\nb");
    files.run_once(flow);
    files.rename("in/app.log", "in/app.log.1");
    files.append("in/app.log", "c\n");
    files.start(flow, Sources::single_pass);
    cut_short = files.step(messages);
    files.crash();
    files.run_once(flow);
    EXPECT_THAT(contents_of(files.tree("out")), UnorderedElementsAre("a\n", "b", "c\n")) << messages;
  }
}

TEST(DropFolder, MovesEachFileThatIsAddedToDoneOrFailed) {
  Files files;
  LoadOptions options;
  for (const char* name : {"in", "out", "done", "failed"}) options.parameters[name] = files.scratch / name;
  Engine engine(*check_flow_file("examples/drop-folder.json", options).flow,
                {.data_directory = files.scratch / "data",
                 .logger = std::make_shared<spdlog::logger>("silent"),
                 .simulation = &files.simulation});
  files.simulation.advance(1s);
  files.scratch.write("in/good.txt", "YQ==\nYg==\n");
  files.scratch.write("in/bad.txt", "Yw==\nnot Base64!\n");
  files.simulation.advance(5s);
  EXPECT_THAT(files.tree("in"), IsEmpty());
  EXPECT_THAT(files.tree("done"), ElementsAre(Pair("good.txt", "YQ==\nYg==\n")));
  EXPECT_THAT(files.tree("failed"), ElementsAre(Pair("bad.txt", "Yw==\nnot Base64!\n")));
  EXPECT_THAT(contents_of(files.tree("out")), UnorderedElementsAre("a", "b", "c"));
}

}  // namespace
}  // namespace sluice
