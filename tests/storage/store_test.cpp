#include <filesystem>
#include <random>
#include <thread>

#include <gmock/gmock.h>

#include <sluice/flows/model/lineage.hpp>
#include <sluice/storage/store/staged_table.hpp>

#include "tests/storage/stored.hpp"

namespace sluice::testing {
namespace {

TEST_F(Stored, FlowFilesComeBackWhole) {
  AttributeMap attributes;
  {
    const auto store = open();
    auto traits = reseed({.entered = TimePoint(Duration(5)), .lineage_started = TimePoint(Duration(3))}, {7, 8});
    traits->split = std::make_shared<Split>(
        Split{"inner", {1, 1}, 9, 1, std::make_shared<Split>(Split{"outer", {2, 2}, 4}), 3, {{"fragment.index", "3"}}});
    traits->is_fragment = true;
    FlowFile flowfile(traits, {.serial = 6});
    flowfile.set("bytes", std::string("\0\xff", 2));
    Content content = written(*store, "head,");
    content.append(written(*store, "xxbodyxx").part(2, 4));
    flowfile.set_content(content);
    attributes = flowfile.attributes();
    store->commit({{"k", StoredValue{"note", std::make_shared<Batch>(Siblings::of(flowfile))}}});
  }
  const auto store = open();
  const StoredValue record = store->get("k").value();
  const FlowFile flowfile = record.batch->flowfiles().at(0);
  EXPECT_EQ(record.bytes, "note");
  EXPECT_EQ(flowfile.attributes(), attributes);
  EXPECT_EQ(flowfile.content().text(), "head,body");
  EXPECT_EQ(flowfile.fragment_index(), 6U);
  EXPECT_EQ(flowfile.fragment_of()->outer->splitter, "outer");
  EXPECT_EQ(flowfile.fragment_of()->covered.at("fragment.index"), "3");
  EXPECT_EQ(flowfile.lineage_started(), TimePoint(Duration(3)));
}

TEST_F(Stored, ContentStaysWhileARecordOrAHandleNeedsIt) {
  const auto store = open();
  std::optional<Content> content = written(*store, "text");
  store->commit({{"a", holding(*content)}, {"b", holding(content->part(1, 2))}});
  content.reset();
  store->commit({{"a", std::nullopt}});
  store->sweep({});
  content = store->get("b")->batch->flowfiles().at(0).content();
  store->commit({{"b", std::nullopt}});
  store->sweep({});
  EXPECT_EQ(content->text(), "ex");

  content.reset();
  store->sweep({});
  EXPECT_EQ(content_files(), 0);
}

TEST_F(Stored, ContentThatWasNeverCommittedGoesAtTheNextStart) {
  written(*open(), "orphan");
  EXPECT_EQ(content_files(), 1);
  open()->sweep({});
  EXPECT_EQ(content_files(), 0);
}

TEST_F(Stored, NothingIsCommittedUnlessItsContentAndTheFilesNameAreSynced) {
  for (const std::string_view failing : {"sync", "sync_directory"}) {
    const auto store = open();
    const store::Changes changes{{"k", holding(written(*store, "text"))}};
    files.before = [&](std::string_view operation, const std::string& path) {
      if (operation == failing) throw FileError("sync", path, EIO);
    };
    EXPECT_THROW(store->commit(changes), Error);
    EXPECT_FALSE(store->get("k"));
    files.before = [](auto, const auto&) {};
  }
}

TEST_F(Stored, AFailedWriteFailsTheWholeRunAndTheNextOneWorks) {
  const auto store = open();
  const auto writer = store->content_writer();
  writer->write("buffered");
  writer->finish();
  files.before = [](std::string_view operation, const std::string& path) {
    if (operation == "write") throw FileError("write", path, ENOSPC);
  };
  EXPECT_THROW(writer->write(std::string(300'000, 'x')), Outage);
  writer->discard();
  files.before = [](auto, const auto&) {};
  EXPECT_THROW(writer->flush(), Outage);

  writer->write("again");
  EXPECT_EQ(writer->finish().text(), "again");
  EXPECT_NO_THROW(writer->flush());
}

TEST_F(Stored, PiecesOfAnySizeReadBackAsTheyWereWritten) {
  const auto store = open();
  const auto writer = store->content_writer();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::pair<std::string, Content>> pieces;
  for (int piece = 0; piece < 200; ++piece) {
    std::string all;
    for (std::size_t writes = random() % 4; writes > 0; --writes) {
      const std::string bytes(random() % (random() % 8 == 0 ? 400'000 : 3000), static_cast<char>(random()));
      writer->write(bytes);
      all += bytes;
    }
    if (random() % 10 == 0) {
      writer->discard();
      continue;
    }
    pieces.emplace_back(all, writer->finish());
    EXPECT_TRUE(pieces.back().second.text() == all);
  }
  writer->flush();
  for (const auto& [bytes, content] : pieces) EXPECT_TRUE(content.text() == bytes);
}

TEST_F(Stored, AStagedTableActsAsAMapWhateverHasBeenCommitted) {
  const auto store = open();
  store->commit({{"other", StoredValue{"not ours"}}, {"q", StoredValue{"nor this"}}});
  store::StagedTable table(*store, "p");
  std::map<std::string, std::string> model;
  std::deque<store::StagedChanges> on_their_way;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int turn = 0; turn < 5000; ++turn) {
    const std::string key = std::to_string(random() % 40);
    const unsigned action = random() % 40;
    if (action < 16) {
      table.put(key, {model[key] = std::to_string(turn)});
    } else if (action < 34) {
      table.erase(key);
      model.erase(key);
    } else if (action < 37) {
      on_their_way.push_back(table.take_changes());
    } else if (!on_their_way.empty()) {
      store->commit(on_their_way.front().changes);
      if (on_their_way.front().committed) *on_their_way.front().committed = true;
      on_their_way.pop_front();
    }
    const std::string probe = std::to_string(random() % 40);
    const auto next = model.lower_bound(probe);
    ASSERT_EQ(table.seek("", probe), next == model.end() ? std::nullopt : std::optional(next->first));
    ASSERT_EQ(table.get(probe).value_or(StoredValue{"none"}).bytes, model.contains(probe) ? model[probe] : "none");
  }
}

TEST_F(Stored, TheMapGrowsForOneLargeCommitAndForManySmallOnesWhileOthersRead) {
  const auto store = open();
  store->commit({{"k", StoredValue{"1"}}});
  const std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      store->scan_keys("k", {}, [&](std::string_view key) { return store->get(key).value().bytes == "1"; });
    }
  });
  const std::string value = noise(mebibytes(10).bytes);
  store::Changes large;
  for (int key = 0; key < 7; ++key) large.emplace(fmt::format("large{}", key), StoredValue{value});
  store->commit(large);
  for (int key = 0; key < 7; ++key) store->commit({{fmt::format("small{}", key), StoredValue{value}}});
  EXPECT_TRUE(store->get("large0").value().bytes == value);
  EXPECT_TRUE(store->get("small6").value().bytes == value);
}

TEST_F(Stored, ADirectoryInUseIsRefused) {
  const auto first = open();
  expect_refusal("in use");
}

TEST_F(Stored, ANewerFormatIsRefused) {
  open();
  directory.write("data/sluice.format", "999\n");
  expect_refusal("newer version");
}

TEST_F(Stored, ATruncatedDatabaseIsRefusedAndLeftAlone) {
  open()->commit({{"k", StoredValue{std::string(100'000, 'x')}}});
  const fs::path database = directory / "data/metadata/data.mdb";
  for (const std::uintmax_t size :
       {fs::file_size(database) - 1, std::uintmax_t{8192}, std::uintmax_t{100}, std::uintmax_t{0}}) {
    fs::resize_file(database, size);
    expect_refusal("truncated");
    EXPECT_EQ(fs::file_size(database), size);
  }
}

TEST_F(Stored, ADirectoryOfOtherFilesIsRefusedAndLeftAlone) {
  directory.write("data/content/0000000000000001", "someone else's");
  expect_refusal("not a data directory");
  EXPECT_EQ(content_files(), 1);
}

TEST_F(Stored, AFirstStartThatWasCutShortAnywhereCanBeRepeated) {
  for (int operations = 0;; ++operations) {
    fs::remove_all(directory / "data");
    int left = operations;
    files.before = [&](std::string_view, const std::string& path) {
      if (left-- == 0) throw FileError("use", path, EIO);
    };
    try {
      open();
      EXPECT_GT(operations, 5);
      return;
    } catch (const Error&) {
      EXPECT_NO_THROW(open()) << operations;
    }
  }
}

}  // namespace
}  // namespace sluice::testing
