#include <cerrno>
#include <fstream>
#include <random>

#include <gmock/gmock.h>

#include <sluice/flows/model/lineage.hpp>
#include <sluice/storage/provenance/event_history.hpp>
#include <sluice/storage/provenance/event_log.hpp>

#include "tests/support/intercepted_files.hpp"
#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// A disk that holds the provenance directory, and has `room` for it.
struct SmallDisk : InterceptedFiles {
  DiskSpace space(const std::string& path) override {
    if (!room || path.find("provenance") == std::string::npos) return InterceptedFiles::space(path);
    std::uint64_t used = 0;
    for (const auto& entry : fs::directory_iterator(path)) used += entry.file_size();
    return {gibibytes(1).bytes, *room - std::min(*room, used)};
  }

  std::optional<std::uint64_t> room;
};

struct Bench : SystemEnvironment {
  TimePoint now() const override { return time; }
  TimePoint time_of_day() const override { return time; }
  FileSystem& files() override { return intercepted; }

  TimePoint time = std::chrono::system_clock::now();
  SmallDisk intercepted;
};

class StoredEvents : public ::testing::Test {
 protected:
  provenance::EventLog& log() {
    if (!open_log)
      open_log.emplace(store, bench, &all_settings, [this](const std::string& text) { warnings.push_back(text); });
    return *open_log;
  }

  /// The filename tells the events apart.
  void append(const std::string& filename) {
    FlowFile flowfile(reseed({}, bench.random_uuid()), {});
    flowfile.set("filename", filename);
    append(Siblings::of(flowfile));
  }
  void append(const Siblings& flowfiles) {
    log().append(encoder.encode({{{provenance::EventKind::create, bench.time, "p"}, {{{}, flowfiles}}}}));
  }
  void commit() {
    store::Changes changes{{"live", StoredValue{std::to_string(++commits)}}};
    log().commit(changes);
    EXPECT_EQ(store.get("live").value().bytes, std::to_string(commits));
  }
  void record(const std::string& filename) {
    append(filename);
    commit();
  }

  std::vector<std::string> filenames() {
    provenance::EventHistory history(store, bench);
    std::vector<std::string> names;
    for (const provenance::Event& event : history.search({.limit = 1000}).events)
      names.push_back(event.after.get("filename").text());
    problems = history.problems();
    return names;
  }

  std::vector<fs::path> segment_files() const {
    std::set<fs::path> paths;
    for (const std::string& folder : store.provenance_directories()) {
      for (const auto& entry : fs::directory_iterator(folder)) {
        if (entry.path().extension() == ".events") paths.insert(entry.path());
      }
    }
    return {paths.begin(), paths.end()};
  }

  void fail_with(int code, std::string_view failing, int times = -1) {
    bench.intercepted.before = [=](std::string_view operation, const std::string& path) mutable {
      if (operation == failing && path.find("provenance") != std::string::npos && times != 0) {
        --times;
        throw FileError(operation, path, code);
      }
    };
  }

  ScratchDirectory directory;
  Bench bench;
  store::Store store{directory / "data", bench.files()};
  Settings all_settings;
  Settings::Provenance& settings = all_settings.provenance;
  provenance::BlockEncoder encoder;
  std::optional<provenance::EventLog> open_log;
  std::vector<std::string> warnings;
  std::set<std::string> problems;
  int commits = 0;
};

/// Siblings that have their filename in a column, and in each of `copies` too. The names do not compress.
class StoredColumns : public StoredEvents {
 protected:
  static constexpr std::size_t usual_count = 600;

  std::string name_of(std::uint64_t serial) const { return seed.derive(serial).text(); }

  Siblings siblings(const std::vector<std::string>& copies = {}, std::size_t count = usual_count) {
    std::vector<AttributeColumn> columns{AttributeColumn(AttributeName("filename"))};
    for (const std::string& name : copies) columns.emplace_back(AttributeName(name));
    std::vector<std::uint64_t> serials;
    const auto rows = std::make_shared<std::vector<Row>>();
    for (std::uint64_t serial = 0; serial < count; ++serial) {
      serials.push_back(serial);
      rows->push_back({serial});
      for (AttributeColumn& column : columns) column.append({AttributeColumn::State::text, name_of(serial)});
    }
    const std::shared_ptr<Traits> traits = reseed({}, seed);
    traits->attributes = AttributeLayer::stack(
        traits->attributes, {}, std::make_shared<AttributeColumns>(bench.random_uuid(), serials, columns));
    return {traits, rows, 0, count};
  }

  static Siblings selection(const Siblings& all, std::size_t first, std::size_t size) {
    return Batch(all.part(first, size)).compacted().groups().front();
  }

  std::uintmax_t stored_bytes() const { return fs::file_size(segment_files().back()); }

  std::vector<provenance::Event> search(const AttributeMap& attributes) {
    provenance::EventHistory history(store, bench);
    std::vector<provenance::Event> events = history.search({.attributes = attributes}).events;
    problems = history.problems();
    return events;
  }

  const Uuid seed{1, 2};
};

TEST_F(StoredColumns, AreWrittenOnceForAllBlocksSelectionsAndEqualColumns) {
  const Siblings all = siblings({"copy", "other copy"});
  append(all);
  commit();
  const std::uintmax_t once = stored_bytes();
  EXPECT_LT(once, usual_count * 40);
  append(all);
  append(selection(all, 100, 300));
  commit();
  EXPECT_LT(stored_bytes(), once + 1000);

  const std::vector<provenance::Event> events = search({{"copy", name_of(200)}});
  ASSERT_EQ(events.size(), 3U);
  for (const provenance::Event& event : events) {
    EXPECT_EQ(event.after.attributes(), all[200].attributes());
    EXPECT_EQ(event.after.traits()->attributes->column_rows, 1U);
  }
}

TEST_F(StoredColumns, OfSelectionsAreUnitedAndWrittenAgainOnlyForNewCells) {
  const Siblings all = siblings();
  log().append(encoder.encode(
      {{{provenance::EventKind::create, bench.time, "p"}, {{{}, selection(all, 9, 1)}, {{}, selection(all, 2, 2)}}}}));
  append(selection(all, 3, 2));
  append(selection(all, 9, 1));
  commit();
  EXPECT_THAT(filenames(), ElementsAre(name_of(9), name_of(2), name_of(3), name_of(3), name_of(4), name_of(9)));
}

TEST_F(StoredColumns, ThatAreLargeAreFoundBetweenSmallOnes) {
  std::vector<provenance::EventGroup> groups;
  for (const auto& [name, count] : {std::pair{"a", 10}, {"b", 8000}, {"c", 8000}, {"d", 10}})
    groups.push_back({{provenance::EventKind::create, bench.time, "p"}, {{{}, siblings({name}, count)}}});
  log().append(encoder.encode(groups));
  record("after them");
  for (const char* name : {"a", "b", "c", "d"}) EXPECT_EQ(search({{name, name_of(5)}}).size(), 1U) << name;
  EXPECT_EQ(search({{"filename", "after them"}}).size(), 1U);
  EXPECT_THAT(problems, IsEmpty());
}

TEST_F(StoredColumns, OutliveTheSegmentThatFirstHadThem) {
  settings.max_size = kibibytes(64);
  const Siblings all = siblings();
  for (int blocks = 0; blocks < 6; ++blocks) {
    append(all);
    commit();
  }
  ASSERT_NE(segment_files().front().filename(), "0000000001.events");
  EXPECT_EQ(search({{"filename", name_of(5)}}).size(), segment_files().size());
  EXPECT_THAT(problems, IsEmpty());
}

TEST_F(StoredColumns, AreWrittenAgainAfterAFailure) {
  for (const char* operation : {"write", "sync"}) {
    const Siblings all = siblings({operation});
    fail_with(EIO, operation);
    append(all);
    commit();
    bench.intercepted.before = [](std::string_view, const std::string&) {};
    append(all);
    commit();
    EXPECT_EQ(search({{operation, name_of(5)}}).size(), 1U) << operation;
    EXPECT_THAT(problems, IsEmpty());
  }
}

TEST_F(StoredColumns, ThatAreDamagedCostOnlyTheEventsThatNeedThem) {
  append(siblings());
  record("without columns");
  std::fstream(segment_files().front()).seekp(1000).write("damage", 6);
  EXPECT_THAT(filenames(), ElementsAre("without columns"));
  EXPECT_THAT(problems, ElementsAre(HasSubstr("some of the events 1 to 600 are left out")));

  provenance::EventHistory history(store, bench);
  EXPECT_THAT(history.search({.processor = "other"}).events, IsEmpty());
  EXPECT_THAT(history.problems(), IsEmpty());
}

TEST_F(StoredEvents, CountOnlyFromTheirCommitOn) {
  record("a");
  append("never committed");
  EXPECT_THAT(filenames(), ElementsAre("a"));

  open_log.reset();
  record("b");
  EXPECT_THAT(filenames(), ElementsAre("a", "b"));
  EXPECT_EQ(provenance::EventHistory(store, bench).event(2).value().after.get("filename").text(), "b");
  EXPECT_THAT(problems, IsEmpty());
}

TEST_F(StoredEvents, AreSyncedWithTheirFilesNameBeforeTheCommit) {
  std::vector<std::string> before_commit;
  bench.intercepted.before = [&](std::string_view operation, const std::string& path) {
    if (path.find("provenance") != std::string::npos && !store.get("live")) before_commit.emplace_back(operation);
  };
  record("a");
  EXPECT_THAT(before_commit, ElementsAre("entries", "open", "write", "sync", "sync_directory"));
}

TEST_F(StoredEvents, OfManyShortRunsShareAFileAndLeaveNoStrayOne) {
  append("never committed");
  for (const char* name : {"a", "b", "c"}) {
    open_log.reset();
    record(name);
  }
  EXPECT_THAT(filenames(), ElementsAre("a", "b", "c"));
  EXPECT_EQ(segment_files().size(), 1U);
}

TEST_F(StoredEvents, StayWithinTheirSizeByDroppingTheOldest) {
  settings.max_size = kibibytes(8);
  for (int index = 1; index <= 100; ++index) {
    record(std::to_string(index));
    std::uintmax_t bytes = 0;
    for (const fs::path& path : segment_files()) bytes += fs::file_size(path);
    ASSERT_LE(bytes, settings.max_size.bytes);
  }
  const std::vector<std::string> kept = filenames();
  ASSERT_GT(kept.size(), 20U);
  ASSERT_LT(kept.size(), 100U);
  EXPECT_EQ(kept.front(), std::to_string(101 - kept.size()));
  EXPECT_EQ(kept.back(), "100");
}

TEST_F(StoredEvents, GoWhenTheyAreTooOld) {
  settings.max_age = 16h;
  record("old");
  bench.time += 10h;
  record("young");
  bench.time += 7h;
  EXPECT_THAT(filenames(), ElementsAre("young"));
  EXPECT_EQ(segment_files().size(), 2U);
  commit();
  EXPECT_EQ(segment_files().size(), 1U);
  EXPECT_THAT(filenames(), ElementsAre("young"));
}

TEST_F(StoredEvents, ThatCannotBeWrittenAreCountedAndStopNoCommit) {
  std::uint64_t lost = 0;
  std::vector<std::string> kept;
  for (const char* operation : {"open", "write", "sync", "sync_directory"}) {
    SCOPED_TRACE(operation);
    bench.time += settings.max_age / 10;  // so that a new file is due
    warnings.clear();
    fail_with(EIO, operation);
    record("lost");
    record("lost");
    fail_with(EIO, "nothing");
    record(kept.emplace_back(operation));

    EXPECT_EQ(filenames(), kept);
    EXPECT_THAT(problems, IsEmpty());
    EXPECT_EQ(segment_files().size(), kept.size());
    EXPECT_EQ(provenance::EventHistory(store, bench).lost().count, lost += 2);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("goes on without provenance"), HasSubstr("2 events were lost")));
  }
}

TEST_F(StoredEvents, MakeRoomOnAFullDiskByDroppingTheOldest) {
  record("a");
  bench.time += settings.max_age / 10;
  record("b");
  fail_with(ENOSPC, "write", 1);
  record("c");
  EXPECT_THAT(filenames(), ElementsAre("b", "c"));
  EXPECT_EQ(provenance::EventHistory(store, bench).lost().count, 0U);
}

TEST_F(StoredEvents, KeepClearOfTheDiskReserveAtWhichSourcesPause) {
  all_settings.disk_reserve = kibibytes(16);
  settings.max_size = kibibytes(16);
  bench.intercepted.room = kibibytes(36).bytes;
  for (int index = 1; index <= 60; ++index) {
    record(std::to_string(index));
    ASSERT_GE(bench.files().space(store.provenance_directories().front()).free, kibibytes(32).bytes);
  }
  EXPECT_EQ(filenames().back(), "60");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("deleted early")));

  // Live data has taken the disk down to its reserve, and the flow drains.
  bench.intercepted.room = kibibytes(16).bytes;
  record("drained");
  EXPECT_LT(filenames().size(), 10U);
  EXPECT_EQ(provenance::EventHistory(store, bench).lost().count, 0U);

  bench.intercepted.room = kibibytes(4).bytes;
  record("lost");
  EXPECT_EQ(provenance::EventHistory(store, bench).lost().count, 1U);
}

TEST_F(StoredEvents, ThatAreDamagedAreReportedAndNeverShownWrong) {
  record("a");
  record("b");
  const fs::path path = segment_files().at(0);
  const std::string sound = directory.read(path);
  for (std::size_t offset = 0; offset < sound.size(); offset += 3) {
    std::string damaged = sound;
    damaged[offset] = static_cast<char>(damaged[offset] ^ 0x10);
    for (const std::string& bytes : {damaged, sound.substr(0, offset)}) {
      directory.write(path, bytes);
      ASSERT_THAT(filenames(), ::testing::AnyOf(IsEmpty(), ElementsAre("a"), ElementsAre("b"))) << offset;
      ASSERT_THAT(problems, ElementsAre(HasSubstr("is damaged"))) << offset;
    }
  }
  fs::remove(path);
  EXPECT_THAT(filenames(), IsEmpty());
  EXPECT_THAT(problems, ElementsAre(HasSubstr(path.filename())));
}

TEST(RowTable, GivesBackAnyRowsAndCoversTheirSerials) {
  std::mt19937_64 random(3);  // NOLINT(bugprone-random-generator-seed)
  const auto number = [&] { return random() % 8 == 0 ? random() : random() % 3; };
  std::vector<std::vector<Row>> lists(300);
  std::vector<Siblings> parts;
  for (std::vector<Row>& rows : lists) {
    rows.push_back({number(), number(), number(), number()});
    for (std::size_t left = random() % 20; left > 0; --left) {
      const Row last = rows.back();
      rows.push_back(random() % 3 == 0 ? Row{number(), number(), number(), number()}
                                       : Row{last.serial + 2, last.measure, last.offset + last.length, last.length});
    }
    const auto storage = std::make_shared<std::vector<Row>>(rows);
    for (std::size_t left = 1 + random() % 3; left > 0; --left) {
      const std::size_t first = random() % rows.size();
      parts.push_back({nullptr, storage, first, 1 + random() % (rows.size() - first)});
    }
  }
  std::ranges::shuffle(parts, random);

  provenance::RowTable table;
  for (const Siblings& part : parts) table.expect(part);
  std::vector<std::uint64_t> positions;
  std::uint64_t uses = 0;
  for (const Siblings& part : parts) {
    positions.push_back(table.add(part));
    uses += part.count;
    for (const Row& row : part.rows()) {
      ASSERT_TRUE(std::ranges::any_of(table.serials_of(part.rows(), positions.back()), [&](const auto& serials) {
        return serials.first <= row.serial && row.serial <= serials.last;
      }));
    }
  }
  const std::vector<Row> all = provenance::RowTable::decode(table.take(), uses);
  EXPECT_LT(all.size(), uses);
  const auto fields = [](const Row& row) { return std::tuple(row.serial, row.measure, row.offset, row.length); };
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (std::size_t index = 0; index < parts[part].count; ++index) {
      ASSERT_EQ(fields(all.at(positions[part] + index)), fields(parts[part].rows()[index]));
    }
  }
}

}  // namespace
}  // namespace sluice::testing
