#include <cerrno>
#include <fstream>
#include <sstream>

#include <gmock/gmock.h>

#include <sluice/flows/os/atomic_write.hpp>

#include "tests/support/intercepted_files.hpp"
#include "tests/support/scratch_directory.hpp"

namespace sluice::os {
namespace {

using ::testing::ElementsAre;

class AtomicWrite : public ::testing::Test {
 protected:
  std::string content() const { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

  testing::ScratchDirectory scratch;
  testing::InterceptedFiles files;
  const std::string path = scratch.write("file", "old");
};

TEST_F(AtomicWrite, SyncsTheFileBeforeTheRenameAndTheDirectoryAfter) {
  std::vector<std::string> operations;
  files.before = [&](std::string_view operation, const std::string& /*path*/) { operations.emplace_back(operation); };
  write_atomically(files, path, "new", {.permissions = 0640});
  EXPECT_THAT(operations, ElementsAre("open", "write", "set_permissions", "sync", "rename", "sync_directory"));
  EXPECT_EQ(content(), "new");
  EXPECT_EQ(files.status(path).value_or(FileStatus{}).permissions, 0640U);
}

TEST_F(AtomicWrite, AFailureLeavesTheOldFileAndNoOther) {
  for (const std::string_view failing : {"open", "write", "sync", "rename"}) {
    files.before = [&](std::string_view operation, const std::string& subject) {
      if (operation == failing) throw FileError(operation, subject, EIO);
    };
    EXPECT_THROW(write_atomically(files, path, "new"), FileError);
    EXPECT_EQ(content(), "old");
    EXPECT_THAT(files.list(scratch.path()), ElementsAre("file")) << failing;
  }
}

TEST_F(AtomicWrite, AFixedTemporaryNameClearsWhatACrashLeft) {
  write_atomically(files, path, "new", {.temporary_path = scratch.write("file.new", "half of a longer one")});
  EXPECT_EQ(content(), "new");
  EXPECT_THAT(files.list(scratch.path()), ElementsAre("file"));
}

}  // namespace
}  // namespace sluice::os
