#include <numeric>

#include <gmock/gmock.h>

#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/waiting/signals/signal_repair.hpp>
#include <sluice/flows/waiting/signals/signal_table.hpp>

#include "tests/support/memory_table.hpp"

namespace sluice::waiting {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class StoredSignals : public ::testing::Test {
 protected:
  StoredSignals() { restart(); }

  void restart() {
    signals.emplace(table, environment, std::map<std::string, WaitRules>{{"wait", {}}}, Duration::max());
  }

  /// Each flowfile has its number as its serial, and waits on the signal of that name unless another is given.
  void park(std::uint64_t first, std::uint64_t count, const std::string& signal = {}) {
    std::vector<Arrival> arrivals;
    for (std::uint64_t serial = first; serial < first + count; ++serial) {
      arrivals.push_back({{.signal = {"", signal.empty() ? std::to_string(serial) : signal}},
                          Siblings::of(FlowFile(traits, {.serial = serial}))});
    }
    signals->arrive({"wait"}, arrivals, {}, effects);
  }

  /// Each update is from the fragment with that index.
  static std::vector<SignalUpdate> updates(std::uint64_t first, std::uint64_t count) {
    const auto split = std::make_shared<Split>(Split{.id = {1, 2}});
    std::vector<SignalUpdate> all;
    for (std::uint64_t index = first; index < first + count; ++index)
      all.push_back({{{"", std::to_string(index)}, "default"}, split, {index}});
    return all;
  }

  std::vector<std::uint64_t> released() {
    std::vector<std::uint64_t> serials;
    for (const Release& release : std::exchange(effects.releases, {})) {
      for (const Row& row : release.flowfiles.rows()) serials.push_back(row.serial);
    }
    return serials;
  }

  std::size_t records() const {
    std::size_t count = 0;
    for (auto key = table.first({}); key; key = table.next({}, *key)) ++count;
    return count;
  }

  void erase_all(std::string_view prefix) {
    while (const auto key = table.first(prefix)) table.erase(*key);
  }

  std::shared_ptr<Traits> traits = std::make_shared<Traits>();
  testing::MemoryTable table;
  SystemEnvironment environment;
  std::optional<SignalTable> signals;
  SignalEffects effects;
};

TEST_F(StoredSignals, ThousandsOfWaitersTakeAFewRecords) {
  std::vector<std::uint64_t> serials(5000);
  std::iota(serials.begin(), serials.end(), 0);
  AttributeColumn column(AttributeName("id"));
  for (const std::uint64_t serial : serials) column.append({AttributeColumn::State::text, std::to_string(serial)});
  traits->attributes = AttributeLayer::stack(
      nullptr, {}, std::make_shared<AttributeColumns>(Uuid{1, 1}, serials, std::vector{std::move(column)}));
  park(0, 5000);
  EXPECT_LT(records(), 20U);
  signals->notify(updates(0, 5000), {}, effects);
  EXPECT_THAT(released(), SizeIs(5000));
  EXPECT_LT(records(), 100U);
  EXPECT_EQ(signals->next_deadline({}), std::nullopt);
}

TEST_F(StoredSignals, ACrowdOnOneSignalLeavesInOrder) {
  park(0, 40, "0");
  for (std::uint64_t serial = 0; serial < 40; ++serial) {
    signals->notify({{{{"", "0"}, "default"}}}, {}, effects);
    EXPECT_THAT(released(), ElementsAre(serial));
    restart();
  }
  EXPECT_FALSE(table.first("x") || table.first("h") || table.first("v") || table.first("g"));
}

TEST_F(StoredSignals, AReplayedCopyCountsOnlyOnASignalThatItsOriginalDidNotReach) {
  signals->notify(updates(0, 300), {}, effects);
  park(0, 300);
  EXPECT_THAT(released(), SizeIs(300));
  park(0, 301);
  std::vector<SignalUpdate> copies = updates(200, 2);
  copies[1].sum.signal.id = "7";
  for (SignalUpdate& copy : copies) copy.is_replayed = true;
  signals->notify(copies, {}, effects);
  EXPECT_THAT(released(), ElementsAre(7));
  EXPECT_THAT(effects.warnings, SizeIs(1));
}

TEST_F(StoredSignals, RepairListsWaitersAgainWhoseEntriesWereLost) {
  park(0, 3);
  erase_all("h");
  repair_signals(table, [] {});
  restart();
  signals->notify(updates(1, 1), {}, effects);
  EXPECT_THAT(released(), ElementsAre(1));
}

TEST_F(StoredSignals, AfterRepairAWaiterThatWasLostUsesUpNoSignal) {
  park(0, 3);
  erase_all("v");
  repair_signals(table, [] {});
  restart();
  signals->notify(updates(1, 1), {}, effects);
  EXPECT_THAT(released(), IsEmpty());
  park(1, 1);
  EXPECT_THAT(released(), ElementsAre(1));
}

}  // namespace
}  // namespace sluice::waiting
