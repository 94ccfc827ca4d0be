#include <cerrno>
#include <latch>
#include <thread>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <sluice/flows/os/file_system.hpp>

#include "tests/support/intercepted_files.hpp"
#include "tests/support/scratch_directory.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::ThrowsMessage;

class FileSystemTest : public ::testing::Test {
 protected:
  static constexpr std::uint64_t large_bytes = gibibytes(3).bytes;

  fs::path large_sparse_file(const char* name) {
    fs::resize_file(scratch.write(name, "start"), large_bytes);
    return scratch / name;
  }

  static std::stop_token stopped() {
    std::stop_source source;
    source.request_stop();
    return source.get_token();
  }

  testing::ScratchDirectory scratch;
  FileSystem files;
};

TEST(FileSystemCalls, RunAtTheSameTimeAndReportTheFirstFailure) {
  FileSystem files;
  std::latch all_begun(4);
  const auto run = [&] {
    files.concurrently(4, [&](std::size_t index) {
      all_begun.arrive_and_wait();
      if (index > 1) throw Error("call {}", index);
    });
  };
  EXPECT_THAT(run, ThrowsMessage<Error>(HasSubstr("call 2")));
}

TEST_F(FileSystemTest, ReadsWhatWasWrittenAndLessOnlyAtTheEnd) {
  const auto file = files.open(scratch / "a", OpenMode::create_private);
  file->write(0, "hello");
  file->write(5, " world");
  std::string buffer(8, '.');
  EXPECT_EQ(file->read(6, buffer), 5U);
  EXPECT_EQ(buffer, "world...");
  EXPECT_EQ(file->status().size, 11U);
  EXPECT_EQ(file->status().permissions, 0600U);
}

TEST_F(FileSystemTest, CreatesNothingOverAFileOrThroughALink) {
  scratch.write("a", "old");
  fs::create_symlink("target", scratch / "link");
  EXPECT_THAT([&] { files.open(scratch / "a", OpenMode::create); },
              ThrowsMessage<FileError>("cannot create " + (scratch / "a").string() + ": File exists"));
  EXPECT_THROW(files.open(scratch / "link", OpenMode::create), FileError);
  EXPECT_FALSE(fs::exists(scratch / "target"));
}

TEST_F(FileSystemTest, RefusesAPathWithANul) {
  const std::string path = scratch.write("a", "kept");
  EXPECT_THAT([&] { files.remove(path + '\0' + ".tmp"); }, ThrowsMessage<FileError>(HasSubstr("NUL")));
  EXPECT_TRUE(fs::exists(path));
}

TEST_F(FileSystemTest, TellsKindsApartAndOpensAPipeWithoutWaiting) {
  scratch.write("directory/a", "");
  scratch.write("file", "");
  fs::create_symlink("file", scratch / "link");
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);

  std::map<std::string, FileKind> kinds;
  for (const DirectoryEntry& entry : files.entries(scratch.path())) kinds[entry.name] = entry.kind;
  EXPECT_THAT(kinds, ElementsAre(Pair("directory", FileKind::directory), Pair("file", FileKind::regular),
                                 Pair("link", FileKind::link), Pair("pipe", FileKind::other)));
  EXPECT_EQ(files.status(scratch / "link")->kind, FileKind::regular);
  EXPECT_EQ(files.link_status(scratch / "link")->kind, FileKind::link);
  EXPECT_FALSE(files.status(scratch / "file/below"));
  EXPECT_EQ(files.open(scratch / "pipe", OpenMode::read)->status().kind, FileKind::other);
}

TEST_F(FileSystemTest, SetsRoomAsideWithoutChangingAFile) {
  const fs::path path = scratch.write("a", "text");
  if (!files.reserve(path, 0, mebibytes(1).bytes)) GTEST_SKIP() << "no way to set room aside here";
  struct stat status{};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_GE(status.st_blocks, 2048);
  EXPECT_EQ(scratch.read("a"), "text");
  EXPECT_LT(files.space(path).free, files.space(path).total);
}

TEST_F(FileSystemTest, KnowsWhetherAFileHasAWriter) {
  std::ofstream writer(scratch / "a");
  const auto file = files.open(scratch / "a", OpenMode::read);
  if (file->writers() == Writers::unknown) GTEST_SKIP() << "this file system grants no leases";
  EXPECT_EQ(file->writers(), Writers::some);
  writer.close();
  EXPECT_EQ(file->writers(), Writers::none);
}

TEST_F(FileSystemTest, SurvivesWritersThatBreakItsLease) {
  const auto file = files.open(scratch.write("a", ""), OpenMode::read);
  const Writers at_rest = file->writers();
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) std::ofstream(scratch / "a", std::ios::app).close();
    });
    for (int i = 0; i < 20000; ++i) file->writers();
  }
  EXPECT_EQ(file->writers(), at_rest);
}

TEST_F(FileSystemTest, RenamesOverAFileOnlyWhenToldTo) {
  const std::string a = scratch.write("a", "first");
  const std::string b = scratch.write("b", "second");
  EXPECT_FALSE(files.rename_unless_taken(a, b));
  EXPECT_EQ(scratch.read("b"), "second");
  EXPECT_TRUE(files.rename_unless_taken(a, scratch / "c"));
  files.rename(scratch / "c", b);
  EXPECT_EQ(scratch.read("b"), "first");
  EXPECT_THAT(files.list(scratch.path()), ElementsAre("b"));
}

TEST_F(FileSystemTest, SyncsTheParentOfEachDirectoryThatItMakes) {
  testing::InterceptedFiles watched;
  std::vector<std::string> synced;
  watched.before = [&](std::string_view, const std::string& path) { synced.push_back(path); };
  watched.make_directories(scratch / "a/b/");
  watched.make_directories(scratch / "a/b");
  EXPECT_THAT(synced, ElementsAre(scratch.path(), scratch / "a"));
  EXPECT_THROW(files.make_directories(scratch.write("file", "")), FileError);
}

TEST_F(FileSystemTest, LeavesALargeFileWhenStoppedAndRemovesItLater) {
  const fs::path path = large_sparse_file("large");
  if (files.open(path, OpenMode::read)->writers() == Writers::unknown) GTEST_SKIP() << "no leases here";
  files.remove_gradually(path, stopped());
  EXPECT_TRUE(fs::exists(path));
  files.remove_gradually(path, {});
  EXPECT_FALSE(fs::exists(path));
  EXPECT_NO_THROW(files.remove_gradually(path, {}));
}

TEST_F(FileSystemTest, NeverShortensAFileThatOthersCanSee) {
  const fs::path path = large_sparse_file("large");
  ASSERT_TRUE(files.link(path, scratch / "hard"));
  files.remove_gradually(scratch / "hard", {});
  fs::create_symlink(path, scratch / "soft");
  files.remove_gradually(scratch / "soft", {});
  const auto reader = files.open(path, OpenMode::read);
  files.remove_gradually(path, {});
  EXPECT_TRUE(fs::is_empty(scratch.path()));
  EXPECT_EQ(reader->status().size, large_bytes);
}

}  // namespace
}  // namespace sluice
