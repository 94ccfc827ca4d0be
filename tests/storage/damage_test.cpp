// Damage, and repositories that are not where they were.

#include "tests/storage/stored.hpp"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;

using Damage = Stored;

TEST_F(Damage, AChangedByteSpoilsItsOwnBlockAndNoOther) {
  const std::string bytes = noise(20'000);
  const auto store = open();
  store->commit({{"k", holding(written(*store, bytes))}});
  const fs::path path = content_paths().at(0);
  const std::string intact = directory.read(path);
  for (const std::size_t place : {0UL, 4087UL, 4088UL, 4095UL, 9000UL, intact.size() - 9}) {
    overwrite(path, place, std::string(1, static_cast<char>(intact[place] ^ 1)));
    const Content content = content_at(*store, "k");
    EXPECT_THAT([&] { content.text(); }, ThrowsMessage<Error>(AllOf(HasSubstr(path), HasSubstr("checksum"))));
    EXPECT_TRUE(content.part(12'264, 4088).text() == bytes.substr(12'264, 4088));
    EXPECT_THAT(findings(*store), HasSubstr(path));
    overwrite(path, 0, intact);
  }
  EXPECT_EQ(findings(*store), "");
}

TEST_F(Damage, SmallReadsInARowAreRightUpToADamagedBlockAndAfterIt) {
  constexpr std::size_t piece = 73;  // divides a block's payload
  const std::string bytes = noise(200'000);
  const auto store = open();
  const Content content = written(*store, bytes);
  const Content other = adopted(*store, noise(2'000'000, 2));
  for (const fs::path& path : content_paths()) {
    if (fs::file_size(path) < other.size()) overwrite(path, 20 * content::block_bytes, "????");
  }
  for (std::size_t offset = 0; offset < bytes.size(); offset += piece) {
    other.part(offset, piece).text();
    if (offset / content::block_payload_bytes == 20) {
      EXPECT_THROW(content.part(offset, piece).text(), Error);
    } else {
      ASSERT_EQ(content.part(offset, piece).text(), bytes.substr(offset, piece)) << offset;
    }
  }
}

TEST_F(Damage, BlocksInTheWrongPlaceDoNotPass) {
  const auto store = open();
  store->commit({{"k", holding(written(*store, noise(20'000)))}});
  const fs::path path = content_paths().at(0);
  overwrite(path, content::block_bytes, directory.read(path).substr(0, content::block_bytes));
  EXPECT_THROW(content_at(*store, "k").text(), Error);
}

TEST_F(Damage, ATornTailLeavesCommittedBytesReadable) {
  for (const std::size_t size : {1UL, 4080UL, 4087UL, 4088UL, 4089UL, 10'000UL}) {
    fs::remove_all(directory / "data");
    {
      const auto store = open();
      const auto writer = store->content_writer();
      store->commit({{"k", holding(written(*writer, noise(size)))}});
      written(*writer, noise(6000, 2));
    }
    const std::uint64_t end = size + size / content::block_payload_bytes * content::checksum_bytes;
    overwrite(content_paths().at(0), end, noise(5000, 3));
    EXPECT_TRUE(content_at(*open(), "k").text() == noise(size)) << size;
    fs::resize_file(content_paths().at(0), end);
    EXPECT_TRUE(content_at(*open(), "k").text() == noise(size)) << size;
    EXPECT_EQ(findings(*open()), "");
  }
}

TEST_F(Damage, AnAdoptedFileIsCheckedBySizeAndTime) {
  const auto store = open();
  store->commit({{"k", holding(adopted(*store, noise(300'000)))}});
  const fs::path path = content_paths().at(0);
  const auto time = fs::last_write_time(path);
  const auto read = [&] { content_at(*store, "k").part(0, 1).text(); };
  EXPECT_NO_THROW(read());

  fs::last_write_time(path, time + std::chrono::seconds(1));
  EXPECT_THAT(read, ThrowsMessage<Error>(AllOf(HasSubstr(path), HasSubstr("changed"))));
  fs::resize_file(path, 299'999);
  fs::last_write_time(path, time);
  EXPECT_THAT(read, ThrowsMessage<Error>(HasSubstr("truncated")));
  fs::remove(path);
  EXPECT_THAT(read, ThrowsMessage<Error>(HasSubstr("missing")));
  EXPECT_EQ(store->verify().findings.at(0).kind, recovery::Finding::Kind::missing_file);
}

TEST_F(Damage, ADamagedRecordIsSetAsideWithItsContentAndTheRestIsKept) {
  {
    const auto store = open();
    StoredValue doomed = holding(written(*store, "doomed content"));
    doomed.bytes = "NEEDLE";
    store->commit({{"a", holding(written(*store, "intact"))}, {"b", doomed}});
    overwrite(directory / "data/metadata/data.mdb", directory.read("data/metadata/data.mdb").find("NEEDLE"), "n");
    EXPECT_THAT([&] { store->get("b"); }, ThrowsMessage<Error>(HasSubstr("data.mdb is damaged")));
  }
  EXPECT_THAT(findings(store::Store(directory / "data", files, store::Store::Access::read_only)),
              HasSubstr("1 damaged record"));

  const auto store = open();
  store->sweep({});
  EXPECT_EQ(content_at(*store, "a").text(), "intact");
  EXPECT_FALSE(store->get("b"));
  EXPECT_THAT(store->quarantine_messages(), ElementsAre(HasSubstr("1 damaged record")));
  EXPECT_THAT(directory.read("data/metadata/quarantine/1.mdb"), HasSubstr("nEEDLE"));
  EXPECT_THAT(directory.read(content_paths("data/content/quarantine").at(0)), HasSubstr("doomed content"));
  EXPECT_TRUE(store->needs_recount());
  store->recounted();
  EXPECT_FALSE(store->needs_recount());

  EXPECT_EQ(store->verify().findings.at(0).kind, recovery::Finding::Kind::quarantined);
  fs::remove_all(directory / "data/metadata/quarantine");
  EXPECT_EQ(findings(*store), "");
}

TEST_F(Damage, WhateverIsDoneToItsPagesTheStoreOpensInventsNothingAndReportsAnyLoss) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::map<std::string, std::string> model;
  for (int round = 0; round < 5; ++round) {
    store::Changes changes;
    for (int change = 0; change < 200; ++change) {
      const std::string key = fmt::format("k{:0100}", random() % 500);
      changes[key] = {model[key] = noise(random() % (change % 20 == 0 ? 20'000 : 300), random())};
      if (change % 5 != 0) continue;
      changes[key].reset();
      model.erase(key);
    }
    const auto store = open();
    store->commit(changes);
    ASSERT_EQ(findings(*store), "");
    ASSERT_EQ(store->verify().records, model.size());
  }

  const std::string intact = directory.read("data/metadata/data.mdb");
  int salvages = 0;
  for (unsigned trial = 0; trial < 60; ++trial) {
    fs::remove_all(directory / "data/metadata");
    const fs::path path = directory.write("data/metadata/data.mdb", intact);
    const std::size_t page = (2 + random() % (intact.size() / 4096 - 2)) * 4096;
    if (trial % 3 == 0) overwrite(path, page, trial % 2 == 0 ? noise(4096, trial) : std::string(4096, '\0'));
    if (trial % 3 == 1) overwrite(path, page + random() % 40, noise(1, trial));
    if (trial % 3 == 2) overwrite(path, page + random() % 4000, noise(90, trial));

    const auto store = open();
    std::size_t found = 0;
    store->scan({}, {}, [&](std::string_view key, const StoredValue& record) {
      EXPECT_TRUE(model.at(std::string(key)) == record.bytes);
      EXPECT_TRUE(store->get(key));
      return ++found > 0;
    });
    EXPECT_TRUE(found == model.size() || !store->quarantine_messages().empty()) << trial;
    salvages += store->needs_recount() ? 1 : 0;
    store->commit({{"more", StoredValue{noise(30'000)}}});
  }
  EXPECT_GT(salvages, 8);
}

TEST_F(Damage, ACountThatDiffersFromAFullScanIsFound) {
  open()->commit({});
  {
    const metadata::Database database(directory / "data/metadata", files, metadata::Database::Mode::write);
    metadata::Database::WriteTransaction writing(database);
    writing.put(content::ContentFileRecord::key(7), content::ContentFileRecord{{1, 5}}.encode());
    writing.commit();
  }
  EXPECT_EQ(open()->verify().findings.at(0).kind, recovery::Finding::Kind::wrong_count);
}

class Spread : public Stored {
 protected:
  Spread() {
    settings.metadata_directory = directory / "m";
    settings.content_directories = {directory / "c1", directory / "c2/"};
    settings.provenance_directories = {directory / "p"};
    const auto store = open();
    store->commit({{"a", holding(written(*store, "one"))}, {"b", holding(written(*store, "two"))}});
  }

  static void expect_whole(const store::Store& store) {
    EXPECT_EQ(content_at(store, "a").text() + content_at(store, "b").text(), "onetwo");
  }
};

TEST_F(Spread, EachRepositoryIsUsedAndFoundWithoutSettings) {
  EXPECT_EQ(content_paths("c1").size(), 1);
  EXPECT_EQ(content_paths("c2").size(), 1);
  EXPECT_TRUE(fs::exists(directory / "m/data.mdb"));
  for (const auto access : {store::Store::Access::read_only, store::Store::Access::repair}) {
    const store::Store store(directory / "data", files, access);
    expect_whole(store);
    EXPECT_THAT(store.provenance_directories(), ElementsAre(directory / "p"));
  }
}

TEST_F(Spread, AMissingUnmountedOrForeignRepositoryIsRefused) {
  for (const std::string name : {"m", "c2", "p"}) {
    fs::rename(directory / name, directory / "away");
    expect_refusal(name + " is missing");
    fs::create_directory(directory / name);
    expect_refusal(name + " has no sluice.format");
    directory.write(name + "/sluice.format", "1\nanother\n");
    expect_refusal(name + " belongs to another");
    fs::remove_all(directory / name);
    fs::rename(directory / "away", directory / name);
  }
  EXPECT_THAT([&] { open("second"); }, ThrowsMessage<Error>(HasSubstr("belongs to another")));
  expect_whole(*open());
}

TEST_F(Spread, ANewRepositoryMustBeEmptyAndApart) {
  directory.write("c3/notes.txt", "");
  settings.content_directories.push_back(directory / "c3");
  expect_refusal("holds 'notes.txt'");
  settings.content_directories.back() = directory / "m/c3";
  expect_refusal("overlap");
  settings.content_directories.back() = directory.path();
  expect_refusal("holds the data directory");
  settings.content_directories.back() = directory / "c4";
  expect_whole(*open());
}

TEST_F(Spread, AContentDirectoryCanBeDroppedOnlyWithoutLiveData) {
  settings.content_directories.pop_back();
  expect_refusal("leave out the content directory");
  const fs::path file = content_paths("c2").at(0);
  fs::rename(file, directory / "c1" / file.filename());
  fs::remove_all(directory / "c2");
  expect_whole(*open());
  expect_whole(store::Store(directory / "data", files, store::Store::Access::read_only));
}

TEST_F(Spread, TheMetadataCanBeMovedButNotLeftBehindOrDoubled) {
  settings.metadata_directory = directory / "m2";
  expect_refusal("but it is in");
  fs::copy(directory / "m", directory / "m2");
  expect_refusal("but it is in");
  fs::remove_all(directory / "m");
  expect_whole(*open());
}

TEST_F(Spread, TheDataDirectoryCanBeMovedButACopyMayNotShareRepositories) {
  fs::copy(directory / "data", directory / "copy");
  EXPECT_THAT([&] { open("copy"); }, ThrowsMessage<Error>(HasSubstr("is a copy of")));
  fs::remove_all(directory / "data");
  expect_whole(*open("copy"));
}

TEST_F(Stored, ACopyWithDefaultSettingsOpensThoughItsTimesHaveChanged) {
  {
    const auto store = open();
    store->commit({{"a", holding(adopted(*store, noise(300'000)))}, {"b", holding(written(*store, "text"))}});
  }
  fs::copy(directory / "data", directory / "copy", fs::copy_options::recursive);
  for (const auto& entry : fs::recursive_directory_iterator(directory / "copy")) {
    fs::last_write_time(entry, fs::file_time_type::clock::now() + std::chrono::hours(1));
  }
  EXPECT_TRUE(content_at(*open("copy"), "a").text() == noise(300'000));
  EXPECT_EQ(findings(*open("copy")), "");
}

TEST_F(Stored, InspectionNeedsADirectoryThatExistsAndReadingChangesNothing) {
  for (const auto access : {store::Store::Access::read_only, store::Store::Access::repair}) {
    EXPECT_THROW(store::Store(directory / "data", files, access), Error);
    EXPECT_FALSE(fs::exists(directory / "data"));
  }
  written(*open(), "orphan");
  store::Store store(directory / "data", files, store::Store::Access::read_only);
  EXPECT_THROW(store.commit({{"k", StoredValue{}}}), Error);
  EXPECT_EQ(content_files(), 1);
}

}  // namespace
}  // namespace sluice::testing
