#include <cerrno>

#include <unistd.h>

#include <sluice/storage/provenance/event_history.hpp>

#include "tests/actors/processors/file_flow.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

constexpr const char* replace = R"("Conflict Resolution Strategy": "replace")";

class PutFileTest : public ::testing::Test, public testing::FileFlow {
 protected:
  void start_with(const std::string& properties, const std::string& directory = "#{root}/out") {
    passed.clear();
    start(R"("processors": {"put": {"type": "PutFile", "tasks": 2, "properties": {"Directory": ")" + directory + "\"," +
              properties + "}}}",
          Sources::off);
  }

  /// Why the flowfile failed, or nothing.
  std::string put(const std::string& name, const std::string& content, AttributeMap attributes = {}) {
    passed.clear();
    attributes["filename"] = name;
    engine->send("put", {{attributes, content}});
    EXPECT_TRUE(engine->settle(1min));
    return passed["put.success"].empty() ? passed["put.failure"].at(0).reason : "";
  }
};

TEST_F(PutFileTest, WritesContentAndMakesDirectories) {
  std::string large;
  for (int i = 0; i < 500000; ++i) large += std::to_string(i);
  start_with("", "#{root}/out/${path}");
  EXPECT_EQ(put("large", large, {{"path", "x/y/"}}), "");
  EXPECT_EQ(put(std::string(255, 'n'), "", {{"path", "/"}}), "");
  EXPECT_TRUE(tree("out") == (Tree{{"x/y/large", large}, {std::string(255, 'n'), ""}}));
}

TEST_F(PutFileTest, FailsOnAMissingDirectoryThatItMayNotMake) {
  start_with(R"("Create Missing Directories": false)");
  EXPECT_THAT(put("a", "x"), HasSubstr("there is no directory"));
  EXPECT_FALSE(fs::exists(scratch / "out"));
}

TEST_F(PutFileTest, ResolvesAConflictAsToldAndTakesARepeatForNone) {
  scratch.write("out/a", "old");
  start_with("");
  EXPECT_THAT(put("a", "new"), HasSubstr("exists with other content"));
  EXPECT_EQ(put("a", "old"), "");
  start_with(R"("Conflict Resolution Strategy": "ignore")");
  EXPECT_EQ(put("a", "new"), "");
  EXPECT_EQ(tree("out"), (Tree{{"a", "old"}}));
  start_with(replace);
  EXPECT_EQ(put("a", "new"), "");
  EXPECT_EQ(tree("out"), (Tree{{"a", "new"}}));
}

TEST_F(PutFileTest, SyncsABatchBeforeItNamesAnyFileAndSettlesConflictsInOrder) {
  scratch.write("out/c", "old");
  start_with("");
  std::vector<std::string> operations;
  intercepted.before = [&](std::string_view operation, const std::string& path) {
    if (path.find("/out/.") != std::string::npos && (operation == "sync" || operation == "rename_unless_taken"))
      operations.emplace_back(operation.substr(0, 4));
  };
  engine->send("put", {{{{"filename", "a"}}, "first"},
                       {{{"filename", "b"}}, "b"},
                       {{{"filename", "a"}}, "second"},
                       {{{"filename", "c"}}, "new"}});
  ASSERT_TRUE(engine->settle(1min));
  heal();
  EXPECT_THAT(operations, ElementsAre("sync", "sync", "sync", "rena", "rena", "rena"));
  EXPECT_THAT(contents("put.failure"), ElementsAre("second", "new"));
  EXPECT_EQ(tree("out"), (Tree{{"a", "first"}, {"b", "b"}, {"c", "old"}}));
}

TEST_F(PutFileTest, CountsOnceForEachFileOfABatch) {
  start_with("", "#{root}/out/${nextInt():mod(2)}");
  engine->send("put", {{{{"filename", "a"}}, "a"}, {{{"filename", "b"}}, "b"}, {{{"filename", "c"}}, "c"}});
  engine->send("put", {{{{"filename", "d"}}, "d"}});
  ASSERT_TRUE(engine->settle(1min));
  EXPECT_EQ(tree("out/0").size(), 2U);
  EXPECT_EQ(tree("out/1").size(), 2U);
}

TEST_F(PutFileTest, LeavesNothingOfABatchThatAnOutageCutsShort) {
  fs::create_directory(scratch / "out");
  start_with(replace);
  for (const char* operation : {"write", "sync", "rename"}) {
    fail(operation, "/out/", EIO);
    engine->send("put", {{{{"filename", "a"}}, "a"}, {{{"filename", "b"}}, "b"}, {{{"filename", "c"}}, "c"}});
    simulation.advance(1min);
    EXPECT_THAT(tree("out"), IsEmpty()) << operation;
  }
  heal();
  simulation.advance(10min);
  EXPECT_EQ(tree("out"), (Tree{{"a", "a"}, {"b", "b"}, {"c", "c"}}));
}

TEST_F(PutFileTest, RoutesTheFilesBeforeAnOutageAndWritesThemOnce) {
  for (const char* directory : {"out/up", "out/down"}) fs::create_directories(scratch / directory);
  start_with(replace, "#{root}/out/${path}");
  fail("rename", "/down/", EIO);
  engine->send("put", {{{{"filename", "a"}, {"path", "up"}}, "a"}, {{{"filename", "b"}, {"path", "down"}}, "b"}});
  simulation.advance(1s);
  EXPECT_THAT(contents("put.success"), ElementsAre("a"));
  fs::remove(scratch / "out/up/a");
  heal();
  simulation.advance(1min);
  EXPECT_EQ(tree("out"), (Tree{{"down/b", "b"}}));
}

TEST_F(PutFileTest, NamesTheDirectoryInProvenance) {
  start_with("");
  EXPECT_EQ(put("a", "x"), "");
  const auto store = engine->store_to_read();
  const auto found =
      provenance::EventHistory(*store, simulation.environment()).search({.kinds = {provenance::EventKind::send}});
  EXPECT_EQ(found.events.at(0).header.details, "file://" + fs::path(scratch / "out/").string());
}

TEST_F(PutFileTest, KeepsAFileThatAppearsWhileItWrites) {
  start_with("");
  intercepted.before = [&](std::string_view operation, const std::string&) {
    if (operation == "rename_unless_taken") scratch.write("out/a", "theirs");
  };
  EXPECT_THAT(put("a", "ours"), HasSubstr("exists with other content"));
  EXPECT_EQ(tree("out"), (Tree{{"a", "theirs"}}));
}

TEST_F(PutFileTest, KeepsNamesInsideTheDirectory) {
  const std::string outside = scratch.write("x", "outside");
  fs::create_directories(scratch / "out/directory");
  fs::create_symlink("..", scratch / "out/up");
  fs::create_symlink("../x", scratch / "out/link");
  start_with(replace);
  for (const std::string& name : std::vector<std::string>{"../x", outside, "up/x", "..", ".", "", {"a\0b", 3}}) {
    EXPECT_THAT(put(name, "new"), HasSubstr("is not the name of a file directly in")) << name;
  }
  EXPECT_THAT(put(".sluice-put-1", "new"), HasSubstr("reserved"));
  EXPECT_THAT(put(std::string(256, 'n'), "new"), HasSubstr("too long"));
  EXPECT_THAT(put("directory", "new"), HasSubstr("Is a directory"));
  EXPECT_EQ(put("link", "new"), "");
  EXPECT_EQ(tree("out"), (Tree{{"link", "new"}}));
  EXPECT_EQ(scratch.read("x"), "outside");
}

TEST_F(PutFileTest, LetsTheFlowLeadUpwardButNoAttribute) {
  start_with("", "#{root}/in/../out/${customer}");
  EXPECT_EQ(put("a", "x", {{"customer", "one..two"}}), "");
  EXPECT_THAT(put("a", "x", {{"customer", "../beside"}}), HasSubstr("an attribute put \"..\""));
  EXPECT_THAT(put("a", "x", {{"customer", {"..\0", 3}}}), HasSubstr("NUL"));
  EXPECT_EQ(tree("out"), (Tree{{"one..two/a", "x"}}));
  EXPECT_FALSE(fs::exists(scratch / "beside"));
  start_with("", "${nothing}");
  EXPECT_THAT(put("a", "x"), HasSubstr("is empty"));
}

TEST_F(PutFileTest, StopsAtTheMaximumFileCount) {
  scratch.write("out/a", "old");
  start_with(replace + std::string(R"(, "Maximum File Count": 2)"));
  engine->send("put", {{{{"filename", "b"}}, "b"}, {{{"filename", "c"}}, "c"}, {{{"filename", "a"}}, "a"}});
  ASSERT_TRUE(engine->settle(1min));
  EXPECT_THAT(contents("put.failure"), ElementsAre("c"));
  fs::remove(scratch / "out/b");
  EXPECT_EQ(put("c", "c"), "");
  EXPECT_EQ(tree("out"), (Tree{{"a", "a"}, {"c", "c"}}));
}

TEST_F(PutFileTest, SetsTimePermissionsAndOwners) {
  const std::uint32_t user = geteuid() == 0 ? 54321 : geteuid();
  const std::uint32_t group = geteuid() == 0 ? 54322 : getegid();
  start_with(R"("Last Modified Time": "${time}", "Permissions": "${mode}", "Owner": "${user}", "Group": "${group}")");
  const AttributeMap settings{{"time", "2001-09-09T03:46:40+0200"},
                              {"mode", "rw-------"},
                              {"user", std::to_string(user)},
                              {"group", std::to_string(group)}};
  EXPECT_EQ(put("a", "x", settings), "");
  const FileStatus file = *files().status(scratch / "out/a");
  const FileStatus directory = *files().status(scratch / "out");
  EXPECT_EQ(file.modified, TimePoint(1'000'000'000s));
  EXPECT_EQ(std::tuple(file.permissions, file.owner, file.group), std::tuple(0600U, user, group));
  EXPECT_EQ(std::tuple(directory.permissions, directory.owner, directory.group), std::tuple(0700U, user, group));
  EXPECT_EQ(put("b", "x", {{"mode", "464"}}), "");
  EXPECT_EQ(files().status(scratch / "out/b")->permissions, 0464U);
  EXPECT_EQ(log.str(), "");

  EXPECT_THAT(put("c", "x", {{"time", "2001-02-30T00:00:00+0000"}}), HasSubstr("is not a time"));
  EXPECT_THAT(put("c", "x", {{"mode", "rwz"}}), HasSubstr("is not a set of permissions"));
  EXPECT_THAT(put("c", "x", {{"user", "no such user"}}), HasSubstr("is no user"));
  fail("set_permissions", "/out/", EPERM);
  EXPECT_THAT(put("c", "x", {{"mode", "640"}}), HasSubstr("not permitted"));
  EXPECT_EQ(tree("out").size(), 2U);
  EXPECT_THAT([&] { start_with(R"("Permissions": "rw")"); }, ThrowsMessage<Error>(HasSubstr("such as rw-r--r--")));
}

TEST_F(PutFileTest, WaitsOutAFullOrBrokenDiskAndKeepsTheOldFile) {
  start_with(replace);
  for (const auto& [operation, code] :
       {std::pair{"write", ENOSPC}, {"sync", EIO}, {"open", EROFS}, {"rename", EDQUOT}, {"open", EMFILE}}) {
    scratch.write("out/a", "old");
    fail(operation, "/out/", code);
    engine->send("put", {{{{"filename", "a"}}, "new"}});
    simulation.advance(10min);
    EXPECT_EQ(tree("out"), (Tree{{"a", "old"}})) << operation;
    EXPECT_THAT(engine->statistics().processors[0].outage, HasSubstr(operation));
    heal();
    simulation.advance(10min);
    EXPECT_EQ(tree("out"), (Tree{{"a", "new"}})) << operation;
  }
  EXPECT_THAT(engine->dead_letters(), IsEmpty());
}

TEST_F(PutFileTest, ReportsNoSuccessUntilTheDirectoryIsSynced) {
  start_with("");
  fail("sync_directory", "/out/", EIO);
  engine->send("put", {{{{"filename", "a"}}, "a"}});
  simulation.advance(1min);
  EXPECT_THAT(contents("put.success"), IsEmpty());
  heal();
  simulation.advance(10min);
  EXPECT_THAT(contents("put.success"), ElementsAre("a"));
}

}  // namespace
}  // namespace sluice
