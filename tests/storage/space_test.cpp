// Trimming, retention and the disk budget.

#include <cerrno>

#include "tests/storage/stored.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Optional;

class Space : public Stored {
 protected:
  /// Lets enough time pass for all that is due.
  void tidy(store::Store& store) {
    store.reclaim(now, {});
    store.reclaim(now += space::Reclaimer::trim_delay, {});
  }

  /// Writes content that no one needs, and returns what provenance would keep of it.
  Content past(store::Store& store, const std::string& bytes) {
    const Slice slice = written(store, bytes).slices().front();
    return Content({store.historical_content(slice.file->id()), slice.offset, slice.length});
  }

  static bool is_retained(const store::Store& store, const Content& past) {
    try {
      return !Content({store.historical_content(past.slices().front().file->id()), 0, 1}).text().empty();
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("no longer retained"));
      return false;
    }
  }

  TimePoint now = std::chrono::system_clock::now();
};

TEST_F(Space, ASmallSurvivorDoesNotPinALargeFile) {
  const std::string bytes = noise(3'000'000);
  for (const bool adopts : {false, true}) {
    auto store = open();
    std::optional<Content> whole = adopts ? adopted(*store, bytes) : written(*store, bytes);
    const Content survivor = whole->part(1'234'567, 100);
    store->commit({{"whole", holding(*whole)}, {"a", holding(survivor)}, {"b", holding(whole->part(0, 900'000))}});
    whole.reset();
    store->commit({{"whole", std::nullopt}});
    tidy(*store);
    EXPECT_GE(content_bytes(), bytes.size());

    store->commit({{"b", holding(content_at(*store, "b").part(5, 500'000))}});
    EXPECT_EQ(store->reclaim(now, {}), now + space::Reclaimer::trim_delay);
    EXPECT_EQ(store->reclaim(now += space::Reclaimer::trim_delay, {}), std::nullopt);
    EXPECT_LT(content_bytes(), 510'000);
    EXPECT_TRUE(content_at(*store, "b").text() == bytes.substr(5, 500'000));

    store->commit({{"b", std::nullopt}});
    tidy(*store);
    EXPECT_LT(content_bytes(), 200);
    EXPECT_EQ(survivor.text(), bytes.substr(1'234'567, 100));
    store.reset();
    EXPECT_EQ(content_at(*open(), "a").text(), bytes.substr(1'234'567, 100));
    fs::remove_all(directory / "data");
  }
}

TEST_F(Space, PiecesOnTheirWayToACommitAreNotTrimmed) {
  const auto store = open();
  const auto writer = store->content_writer();
  store->commit({{"oldest", holding(written(*writer, "1"))}});
  std::vector<Content> on_their_way;
  on_their_way.reserve(12);
  for (unsigned piece = 0; piece < 12; ++piece) on_their_way.push_back(written(*writer, noise(200'000, piece)));
  tidy(*store);
  for (unsigned piece = 0; piece < 12; ++piece) EXPECT_TRUE(on_their_way[piece].text() == noise(200'000, piece));

  store->commit({{"last", holding(on_their_way.back())}});
  tidy(*store);
  EXPECT_LT(content_bytes(), 210'000);
  EXPECT_EQ(content_at(*store, "oldest").text(), "1");
}

TEST_F(Space, WhatAJobHasWrittenButNotYetSentIsNotTrimmed) {
  const auto store = open();
  const auto writer = store->content_writer();
  const Content whole = written(*writer, noise(3'000'000));
  auto hold = writer->hold();
  store->commit({{"k", holding(whole.part(0, 1))}, {"later", holding(written(*writer, "x"))}});
  tidy(*store);
  EXPECT_TRUE(whole.text() == noise(3'000'000));

  hold.reset();
  tidy(*store);
  EXPECT_LT(content_bytes(), 300);
}

TEST_F(Space, FlowFilesThatWereHandedOutStayWholeUntilTheyGo) {
  const auto store = open();
  std::optional<StoredValue> handed_out = holding(written(*store, noise(3'000'000)));
  store->pin(*handed_out->batch);
  store->commit({{"k", holding(handed_out->batch->flowfiles().at(0).content().part(0, 1))}});
  tidy(*store);
  EXPECT_TRUE(handed_out->batch->flowfiles().at(0).content().text() == noise(3'000'000));
  handed_out.reset();
  tidy(*store);
  EXPECT_LT(content_bytes(), 200);
}

TEST_F(Space, ATrimmingThatFailsAnywhereLosesNothing) {
  const std::string bytes = noise(300'000);
  for (int operations = 0, left = -1; left < 0; ++operations) {
    fs::remove_all(directory / "data");
    {
      const auto store = open();
      store->commit({{"k", holding(adopted(*store, bytes).part(70'000, 9000))}});
      left = operations;
      files.before = [&](std::string_view, const std::string& path) {
        if (left-- <= 0) throw FileError("use", path, EIO);
      };
      try {
        tidy(*store);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("Input/output error"));
      }
      files.before = [](auto, const auto&) {};
      EXPECT_TRUE(content_at(*store, "k").text() == bytes.substr(70'000, 9000));
    }
    const auto store = open();
    tidy(*store);
    EXPECT_TRUE(content_at(*store, "k").text() == bytes.substr(70'000, 9000));
    EXPECT_LT(content_bytes(), 10'000) << operations;
  }
}

TEST_F(Space, RandomCutsClonesAndDropsKeepAllThatIsReachableAndLittleElse) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  auto store = open();
  auto writer = store->content_writer();
  std::map<std::string, std::string> model;
  for (unsigned turn = 0; turn < 400; ++turn) {
    const std::string key = fmt::format("k{}", random() % 12);
    const std::string other = fmt::format("k{}", random() % 12);
    const unsigned action = random() % 20;
    if (action < 4 || !model.contains(other)) {
      model[key] = noise(random() % (action == 0 ? 2'500'000 : 400'000), turn);
      store->commit({{key, holding(action % 2 == 0 ? written(*writer, model[key]) : adopted(*store, model[key]))}});
    } else if (action < 14) {
      const std::size_t offset = random() % (model[other].size() + 1);
      const std::size_t length = random() % (model[other].size() / 4 + 2);
      store->commit({{key, holding(content_at(*store, other).part(offset, length))}});
      model[key] = model[other].substr(offset, length);
    } else if (action < 16) {
      store->commit({{key, std::nullopt}});
      model.erase(key);
    } else if (action < 19) {
      tidy(*store);
    } else {
      writer.reset();
      store.reset();
      store = open();
      writer = store->content_writer();
      tidy(*store);
      std::size_t live = 0;
      for (const auto& [name, bytes] : model) live += bytes.size();
      EXPECT_LE(content_bytes(), 4 * live + content_files() * kibibytes(64).bytes);
    }
    if (action < 16) continue;
    ASSERT_EQ(findings(*store), "");
    for (const auto& [name, bytes] : model) ASSERT_TRUE(content_at(*store, name).text() == bytes) << turn;
  }
}

TEST_F(Space, ContentIsRetainedWithinItsSizeOldestOutFirst) {
  settings.provenance = {.content_size = kibibytes(250)};
  auto store = open();
  std::vector<Content> pasts;
  for (const std::size_t size : {100'000, 100'001, 100'002, 300'000}) {
    pasts.push_back(past(*store, noise(size)));
    tidy(*store);
  }
  store.reset();
  const store::Store reader(directory / "data", files, store::Store::Access::read_only);
  EXPECT_EQ(content_files(), 0);
  EXPECT_FALSE(is_retained(reader, pasts[0]));
  EXPECT_TRUE(pasts[1].text() == noise(100'001));
  EXPECT_TRUE(is_retained(reader, pasts[2]));
  EXPECT_FALSE(is_retained(reader, pasts[3]));
}

TEST_F(Space, RetainedContentExpiresOnTimeAlsoAfterARestart) {
  settings.provenance = {.content_age = 1h};
  auto store = open();
  const Content old = past(*store, "old");
  EXPECT_EQ(store->reclaim(now, {}), now + 1h);
  store.reset();
  store = open();
  EXPECT_TRUE(store->reclaim(now + 50min, {}));
  EXPECT_TRUE(is_retained(*store, old));
  EXPECT_EQ(store->reclaim(now + 70min, {}), std::nullopt);
  EXPECT_FALSE(is_retained(*store, old));
}

TEST_F(Space, PastContentCanBeRevivedAndItsIdIsNeverUsedAgain) {
  settings.provenance = {};
  auto store = open();
  const Content old = past(*store, noise(1'500'000));
  tidy(*store);
  store->commit({{"k", holding(store->restore_content(old.part(7, 1'200'000)))}});
  EXPECT_TRUE(content_at(*store, "k").text() == noise(1'500'000).substr(7, 1'200'000));
  store->commit({{"k", std::nullopt}});

  store.reset();
  settings.provenance.enabled = false;
  open()->sweep({});
  store = open();
  const Content fresh = written(*store, "new");
  EXPECT_FALSE(is_retained(*store, old));
}

TEST_F(Space, WhatIsTrimmedAwayIsRetainedToo) {
  settings.provenance = {};
  const auto store = open();
  store->commit({{"k", holding(adopted(*store, noise(300'000)).part(0, 10))}});
  tidy(*store);
  EXPECT_LT(content_bytes(), 200);
  const std::uint64_t id = content_at(*store, "k").slices().front().file->id();
  EXPECT_TRUE(Content({store->historical_content(id), 0, 300'000}).text() == noise(300'000));
}

TEST_F(Space, RetainedContentGivesWayToLiveDataWhichAloneSpendsTheBudget) {
  settings = {.disk = mebibytes(4)};
  const auto store = open();
  const auto writer = store->content_writer();
  const Content old = past(*store, noise(2'000'000));
  tidy(*store);
  EXPECT_EQ(store->shortage({}, {}), std::nullopt);
  EXPECT_TRUE(is_retained(*store, old));

  store->commit({{"k", holding(written(*writer, noise(3'000'000)))}});
  EXPECT_FALSE(is_retained(*store, old));
  EXPECT_EQ(store->shortage({}, {}), std::nullopt);
  store->commit({{"more", holding(written(*writer, noise(3'000'000)))}});
  EXPECT_THAT(store->shortage({}, {}), Optional(HasSubstr("is spent")));
  EXPECT_EQ(store->shortage({.begins_batch = false}, {}), std::nullopt);
  store->commit({{"k", std::nullopt}});
  EXPECT_EQ(store->shortage({}, {}), std::nullopt);
}

TEST_F(Space, SourcesStayOutOfTheReserveAndTheBallastGoesLast) {
  settings = {};
  DiskSpace disk{gibibytes(1).bytes, mebibytes(103).bytes};
  files.disk = [&](const std::string&) { return disk; };
  const auto store = open();
  const auto writer = store->content_writer();
  const Content old = past(*store, "old");
  tidy(*store);
  EXPECT_EQ(store->shortage({}, {}), std::nullopt);

  const auto large = files.open(directory.write("large", noise(1'000'000)), OpenMode::read);
  EXPECT_THAT([&] { writer->copy(*large, {}); }, ThrowsMessage<Outage>(HasSubstr("too full for the next input")));
  EXPECT_FALSE(is_retained(*store, old));

  disk.free = mebibytes(50).bytes;
  EXPECT_THAT(store->shortage({}, {}), Optional(HasSubstr("is full, but for its reserve of 102.4 MB")));
  store->commit({{"k", holding(written(*writer, "draining"))}});
  EXPECT_TRUE(fs::exists(directory / "data/metadata/ballast"));
  disk.free = 0;
  store->commit({{"k", std::nullopt}});
  EXPECT_FALSE(fs::exists(directory / "data/metadata/ballast"));
  disk.free = mebibytes(500).bytes;
  tidy(*store);
  EXPECT_TRUE(fs::exists(directory / "data/metadata/ballast"));
}

TEST_F(Space, RetainedContentGivesWayToAQuota) {
  settings = {};
  const auto store = open();
  const Content old = past(*store, "old");
  tidy(*store);
  files.before = [](std::string_view operation, const std::string& path) {
    if (operation == "write") throw FileError("write", path, EDQUOT);
  };
  EXPECT_THROW(written(*store, "new"), Outage);
  EXPECT_FALSE(is_retained(*store, old));
}

TEST_F(Space, ContentAvoidsADirectoryWhoseDiskIsFull) {
  settings.content_directories = {directory / "full", directory / "roomy"};
  files.disk = [](const std::string& path) { return DiskSpace{1U << 30U, path.ends_with("full") ? 0 : 1U << 29U}; };
  const auto store = open();
  for (int piece = 0; piece < 4; ++piece) written(*store, "text");
  EXPECT_EQ(content_paths("roomy").size(), 4);
  EXPECT_EQ(store->shortage({}, {}), std::nullopt);
}

TEST_F(Space, ACopyStopsWhenAskedAndBlamesTheRightSide) {
  const auto store = open();
  const auto writer = store->content_writer();
  const auto source = files.open(directory.write("source", noise(9'000'000)), OpenMode::read);
  EXPECT_TRUE(writer->copy(*source, {}).text() == noise(9'000'000));

  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(writer->copy(*source, stop.get_token()), Stopped);
  std::string_view failing = "read";
  files.before = [&](std::string_view operation, const std::string& path) {
    if (operation == failing) throw FileError("use", path, EIO);
  };
  EXPECT_THROW(writer->copy(*source, {}), FileError);
  failing = "write";
  EXPECT_THROW(writer->copy(*source, {}), Outage);
  tidy(*store);
  EXPECT_EQ(content_files(), 0);
}

}  // namespace
}  // namespace sluice::testing
