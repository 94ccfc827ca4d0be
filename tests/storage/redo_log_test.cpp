#include <filesystem>

#include <gmock/gmock.h>

#include "tests/storage/stored.hpp"

namespace sluice::testing {
namespace {

/// A stream of small commits that someone waits for, each with one more piece of content.
class AwaitedCommits : public Stored {
 protected:
  static constexpr int count = 30;

  static std::string piece(int number) { return noise(1500, static_cast<unsigned>(number)); }

  /// Notes in `synced_size` how much of the content file a power loss would leave.
  void commit_all(store::Store& store) {
    files.before = [this](std::string_view operation, const std::string& path) {
      if (operation == "sync" && path.find("/content/") != std::string::npos) synced_size = fs::file_size(path);
    };
    const auto writer = store.content_writer();
    for (int number = 0; number < count; ++number) {
      store::PreparedCommit prepared(
          store::Changes{{fmt::format("k{}", number), holding(written(*writer, piece(number)))}});
      prepared.set_awaited();
      store.commit(prepared);
    }
  }

  void lose_power() {
    const fs::path path = content_paths().at(0);
    ASSERT_LT(synced_size, fs::file_size(path) / 2);
    fs::resize_file(path, synced_size);
  }

  static void expect_all_in(const store::Store& store) {
    for (int number = 0; number < count; ++number) {
      const StoredValue value = store.get(fmt::format("k{}", number)).value();
      EXPECT_TRUE(value.batch->flowfiles().at(0).content().text() == piece(number)) << number;
    }
    EXPECT_TRUE(store.verify().findings.empty());
  }

  std::uintmax_t synced_size = 0;
};

TEST_F(AwaitedCommits, SurviveAPowerLossThoughTheirContentIsNotSynced) {
  commit_all(*open());
  lose_power();
  expect_all_in(*open());
  lose_power();
  expect_all_in(store::Store(directory / "data", files, store::Store::Access::read_only));
}

TEST_F(AwaitedCommits, HaveTheirContentSyncedByTheNextOrdinaryCommitEvenAfterARestart) {
  commit_all(*open());
  lose_power();
  open()->commit(store::Changes{});
  EXPECT_EQ(synced_size, fs::file_size(content_paths().at(0)));

  // The copies are gone, so nothing restores the file now.
  fs::resize_file(content_paths().at(0), synced_size / 2);
  EXPECT_FALSE(open()->verify().findings.empty());
}

}  // namespace
}  // namespace sluice::testing
