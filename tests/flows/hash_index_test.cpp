#include <map>
#include <memory>
#include <random>

#include <gtest/gtest.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/hash_index/hash_index.hpp>

#include "tests/support/memory_table.hpp"

namespace sluice::testing {
namespace {

using Entries = std::map<Uuid, std::string>;

Uuid key_for(std::uint64_t number) { return digest(std::to_string(number)); }

Entries entries_from(HashIndex& index, const Uuid& from) {
  Entries found;
  index.for_each(from, [&](const Uuid& key, std::string_view value) {
    EXPECT_TRUE(found.empty() || found.rbegin()->first < key);
    found.emplace(key, value);
    return true;
  });
  return found;
}

std::size_t records_in(const Table& table, std::string_view prefix) {
  std::size_t count = 0;
  for (auto key = table.first(prefix); key; key = table.next(prefix, *key)) ++count;
  return count;
}

TEST(HashIndex, AgreesWithAMapThroughBurstsTricklesAndRestarts) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    MemoryTable table;
    auto index = std::make_unique<HashIndex>(table, kibibytes(32));
    Entries expected;
    for (int commit = 0; commit < 60; ++commit) {
      for (std::uint64_t left = random() % (random() % 2 == 0 ? 2000 : 10); left > 0; --left) {
        const Uuid key = key_for(random() % 8000);
        const auto known = expected.find(key);
        ASSERT_EQ(index->get(key),
                  known != expected.end() ? std::optional<std::string_view>(known->second) : std::nullopt);
        if (random() % 3 == 0) {
          index->erase(key);
          expected.erase(key);
        } else {
          const std::size_t size = random() % 20 == 0 ? 590 + random() % 20 : random() % 30;
          index->put(key, expected[key] = std::string(size, static_cast<char>(random())));
        }
      }
      index->save();
      if (random() % 8 != 0) continue;
      index = std::make_unique<HashIndex>(table, kibibytes(32));
      const Uuid from = key_for(random());
      ASSERT_EQ(entries_from(*index, from), Entries(expected.lower_bound(from), expected.end()));
    }
    ASSERT_EQ(entries_from(*index, {}), expected);

    for (const auto& [key, value] : expected) index->erase(key);
    for (int commit = 0; commit < 300; ++commit) {
      index->erase(key_for(0));
      index->save();
    }
    EXPECT_EQ(records_in(table, {}), 0U);
  }
}

TEST(HashIndex, WritesABurstAsOneRecordOfTheLog) {
  MemoryTable table;
  HashIndex index(table);
  for (std::uint64_t number = 0; number < 5000; ++number) index.put(key_for(number), "value");
  index.save();
  EXPECT_EQ(records_in(table, {}), 2U);  // and where the log starts
  EXPECT_EQ(HashIndex(table).get(key_for(4999)), "value");
}

TEST(HashIndex, DroppingAnObsoleteValueSparesTheNewerOneOfItsKey) {
  MemoryTable table;
  HashIndex index(table);
  const Uuid last{UINT64_MAX, 0};
  index.put(last, std::string(1000, 'o'));
  index.put({UINT64_MAX, 1}, std::string(1000, 'o'));
  index.save();
  index.drop_when_merging([](std::string_view value) { return value.starts_with('o'); });
  index.put({0, 0}, "new");
  index.put(last, std::string(1000, 'n'));
  index.save();
  EXPECT_EQ(entries_from(index, {}), (Entries{{{0, 0}, "new"}, {last, std::string(1000, 'n')}}));
  EXPECT_EQ(records_in(table, "z"), 1U);
}

}  // namespace
}  // namespace sluice::testing
