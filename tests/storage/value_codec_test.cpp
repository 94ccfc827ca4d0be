// Batches with attribute columns, written and read back.

#include <algorithm>
#include <map>
#include <random>

#include <gtest/gtest.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/storage/metadata/column_codec.hpp>
#include <sluice/storage/metadata/content_references.hpp>

namespace sluice::metadata {
namespace {

using State = AttributeColumn::State;

class NumberedFile final : public ContentFile {
 public:
  explicit NumberedFile(std::uint64_t id) : id_(id) {}
  std::uint64_t id() const override { return id_; }
  void read(std::uint64_t, std::span<char>) const override {}

 private:
  std::uint64_t id_;
};

std::shared_ptr<const ContentFile> find_file(std::uint64_t id) { return std::make_shared<NumberedFile>(id); }

std::string encoded(const Batch& batch) {
  ContentFiles files;
  return encode_with_references({"fields", std::make_shared<Batch>(batch)}, files);
}

Batch decoded(std::string_view stored) { return *decode_with_references(stored, find_file).batch; }

/// Parts, in any order and some twice, of siblings whose traits share some of their layers.
class RandomBatch {
 public:
  explicit RandomBatch(unsigned seed) : random_(seed) {}

  Batch make() {
    const auto rows = std::make_shared<std::vector<Row>>(1 + below(40));
    std::uint64_t serial = below(2) == 0 ? 0 : random_() / 2;
    for (Row& row : *rows) {
      serial += below(4) > 0 ? 1 : 1 + below(1000);
      row = {serial, below(2) == 0 ? 0 : random_(), below(1'000'000), below(300)};
    }
    std::vector<std::shared_ptr<const Traits>> all{std::make_shared<Traits>(Traits{.file = find_file(1)})};
    for (std::size_t left = 1 + below(20); left > 0; --left) {
      auto traits = std::make_shared<Traits>(*all[all.size() - 1 - below(std::min<std::size_t>(all.size(), 2))]);
      AttributeChanges changes;
      if (below(2) == 0) changes.put(name(below(5)), AttributeChanges::Source::text, text());
      traits->attributes = AttributeLayer::stack(traits->attributes, changes, below(4) > 0 ? columns(*rows) : nullptr);
      if (below(2) == 0) traits->file = find_file(1 + all.size());
      if (below(4) == 0) traits->head = Content(Slice{traits->file, below(100), 1 + below(100)});
      all.push_back(std::move(traits));
    }
    Batch batch;
    for (std::size_t left = 1 + below(20); left > 0; --left) {
      const std::size_t first = below(rows->size());
      batch.append({all[below(all.size())], rows, first, 1 + below(std::min<std::size_t>(rows->size() - first, 8))});
    }
    return batch;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  static std::string name(std::size_t number) { return "name" + std::to_string(number); }
  std::string text() { return std::string(below(below(50) > 0 ? 80 : 20'000), static_cast<char>(random_())); }

  std::shared_ptr<const AttributeColumns> columns(const std::vector<Row>& rows) {
    std::vector<std::uint64_t> serials(rows.size());
    std::ranges::transform(rows, serials.begin(), &Row::serial);
    std::vector<AttributeColumn> columns;
    for (std::size_t number = below(5); number < 5; number += 1 + below(3)) {
      AttributeColumn& column = columns.emplace_back(AttributeName(name(number)));
      while (column.size() < rows.size()) {
        const auto state = below(3) > 0 ? State::text : static_cast<State>(below(4));
        column.append({state, state == State::text || state == State::masked ? text() : ""});
      }
    }
    return std::make_shared<AttributeColumns>(Uuid{random_(), random_()}, std::move(serials), std::move(columns));
  }

  std::mt19937_64 random_;
};

/// All that a processor can tell about each flowfile.
std::vector<AttributeMap> described(const Batch& batch) {
  std::vector<AttributeMap> all;
  for (const FlowFile& flowfile : batch.flowfiles()) {
    std::string& row = all.emplace_back(flowfile.attributes())["row"];
    row = fmt::format("{} {}", flowfile.row().serial, flowfile.row().measure);
    const Content content = flowfile.content();
    for (const Slice& slice : content.slices())
      row += fmt::format(" {}:{}+{}", slice.file->id(), slice.offset, slice.length);
  }
  return all;
}

/// Siblings with the serials from 0, each with a `key` of 100 bytes.
Siblings keyed(std::size_t count) {
  const auto rows = std::make_shared<std::vector<Row>>(count);
  std::vector<std::uint64_t> serials;
  std::vector<AttributeColumn> columns{AttributeColumn(AttributeName("key"))};
  for (Row& row : *rows) {
    serials.push_back(row.serial = serials.size());
    columns[0].append({State::text, fmt::format("{:100}", row.serial)});
  }
  const auto cells = std::make_shared<AttributeColumns>(Uuid{1, 2}, std::move(serials), std::move(columns));
  return {std::make_shared<Traits>(Traits{AttributeLayer::stack(nullptr, {}, cells)}), rows, 0, count};
}

TEST(ValueCodec, RandomBatchesComeBackAsTheyWere) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Batch batch = RandomBatch(seed).make();
    const std::string stored = encoded(batch);
    ASSERT_EQ(described(decoded(stored)), described(batch)) << "seed " << seed;
    ASSERT_LE(encoded(decoded(stored)).size(), stored.size()) << "seed " << seed;

    content::ReferenceCounts counts;
    add_references(counts, stored, 1);
    for_each_range(batch, [&](const ContentFile& file, content::ByteRange range) {
      counts.at(file.id()).bytes -= static_cast<std::int64_t>(range.end - range.start);
    });
    for (const auto& [id, count] : counts) ASSERT_EQ(count.bytes, 0) << "seed " << seed;
  }
}

TEST(ValueCodec, DamagedBytesGiveFlowfilesOrAnError) {
  std::size_t refused = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const std::string stored = encoded(RandomBatch(seed).make().part(0, 3));
    std::mt19937 random(seed);
    for (int round = 0; round < 100; ++round) {
      std::string damaged = stored;
      damaged[random() % std::min<std::size_t>(damaged.size(), 400)] = static_cast<char>(random());
      try {
        if (const auto batch = decode_with_references(damaged, find_file).batch) described(decoded(encoded(*batch)));
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 100U);
}

TEST(ValueCodec, OnlyTheCellsOfABatchAreStoredAndEachOnce) {
  const Siblings all = keyed(AttributeColumns::max_rows);
  EXPECT_LT(encoded(Batch(all.part(4000, 1))).size(), 200U);

  Siblings others = all;
  others.traits = std::make_shared<Traits>(Traits{AttributeLayer::stack(all.traits->attributes, {})});
  Batch alternating;
  for (std::size_t index = 0; index < 200; ++index)
    alternating.append((index % 2 == 0 ? all : others).part(index / 2 * 3, 1));
  const std::string stored = encoded(alternating);
  EXPECT_LT(stored.size(), 100U * 125);
  const Batch read = decoded(stored);
  const AttributeColumns& columns = *read.groups()[0].traits->attributes->columns;
  EXPECT_EQ(columns.id(), (Uuid{1, 2}));
  EXPECT_EQ(columns.serials().size(), 100U);
  EXPECT_EQ(read.groups()[1].traits->attributes->below->columns.get(), &columns);
}

TEST(ValueCodec, ColumnsMayBeStoredElsewhere) {
  const Siblings all = keyed(100);
  const std::shared_ptr<const AttributeColumns> columns = all.traits->attributes->columns;
  ContentFiles files;
  const std::string stored = encode_value({{}, std::make_shared<Batch>(all.part(0, 1))}, files,
                                          [](const auto&) -> std::uint64_t { return 7; });
  EXPECT_LT(stored.size(), 100U);
  const StoredValue read =
      decode_value(stored, {}, [&](std::uint64_t number) { return number == 7 ? columns : nullptr; });
  EXPECT_EQ(read.batch->groups()[0].traits->attributes->columns, columns);
  EXPECT_THROW(decode_value(stored, {}), Error);
}

TEST(ColumnCodec, WritesTheCellsOfSomeSerials) {
  const Siblings all = keyed(10);
  const auto reread = [&](const std::vector<std::uint64_t>& serials) {
    Encoder out;
    write_columns(out, *all.traits->attributes->columns, serials);
    const std::string stored = out.take();
    Decoder in(stored);
    return read_columns(in);
  };
  EXPECT_EQ(reread({9, 2, 50, 3, 2})->serials(), (std::vector<std::uint64_t>{2, 3, 9}));
  EXPECT_EQ(reread({50}), nullptr);
}

}  // namespace
}  // namespace sluice::metadata
