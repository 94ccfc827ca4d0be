// Stored values whose checksums match, but which no writer makes. tests/fuzz/stored_fuzzer.cpp looks for more.

#include <cstdint>
#include <memory>
#include <string>

#include <gtest/gtest.h>
#include <zstd.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/merging/bin_members.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>
#include <sluice/flows/waiting/signals/signal_counts.hpp>
#include <sluice/storage/metadata/column_codec.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/provenance/block.hpp>

#include "tests/support/memory_table.hpp"

namespace sluice::testing {
namespace {

using namespace std::string_literals;

Siblings flowfiles(std::size_t count) {
  return {std::make_shared<Traits>(), std::make_shared<std::vector<Row>>(count), 0, count};
}

/// The body of a provenance block with one event for one flowfile. The defaults are valid.
struct BlockBody {
  std::vector<provenance::EventGroup> decode() const {
    metadata::ContentFiles files;
    Encoder out;
    out.text(metadata::encode_value({{}, std::make_shared<Batch>(flowfiles(2))}, files));
    out.text(Encoder().number(declared_rows).number(repeated_rows << 4U).take());
    out.number(kind).time({}).text("").text("").text("").text("").number(0).number(0);
    const std::string plain = out.number(1).number(1).number(0).integer(traits).integer(position).take();
    std::string body(ZSTD_compressBound(plain.size()), '\0');
    body.resize(ZSTD_compress(body.data(), body.size(), plain.data(), plain.size(), 1));
    return provenance::decode_block_body(body, 1, {});
  }

  std::uint64_t declared_rows = 1;
  std::uint64_t repeated_rows = 1;
  std::uint64_t kind = 0;
  std::int64_t traits = 0;
  std::int64_t position = 0;
};

TEST(MalformedValues, ABlockOfEventsIsCheckedAgainstItsOwnTables) {
  EXPECT_EQ(BlockBody{}.decode().size(), 1U);
  EXPECT_THROW(BlockBody{.declared_rows = 1ULL << 50U}.decode(), Error);
  EXPECT_THROW(BlockBody{.repeated_rows = 1ULL << 50U}.decode(), Error);
  EXPECT_THROW(BlockBody{.kind = provenance::event_kind_names.size()}.decode(), Error);
  EXPECT_THROW(BlockBody{.traits = 1}.decode(), Error);
  EXPECT_THROW(BlockBody{.position = -1}.decode(), Error);
}

TEST(MalformedValues, ABlockOfEventsCannotClaimMoreBytesThanItCanHold) {
  // A zstd frame that declares 2 to the power of 48 bytes, and has one empty block.
  const std::string frame = "\x28\xB5\x2F\xFD\xE0\0\0\0\0\0\0\x01\0\x01\0\0"s;
  ASSERT_EQ(ZSTD_getFrameContentSize(frame.data(), frame.size()), 1ULL << 48U);
  EXPECT_THROW(provenance::decode_block_body(frame, 1, {}), Error);
}

TEST(MalformedValues, AValueThatNamesContentFilesMustHaveFlowfiles) {
  const std::string value = Encoder().number(1).number(7).text("bytes").take();
  content::ByteRanges ranges;
  const auto wanted = [&](std::uint64_t) { return &ranges; };
  EXPECT_THROW(metadata::add_ranges(Encoder().text("\x01").text(value).take(), wanted), Error);
}

/// Columns for two flowfiles. The defaults are valid.
struct StoredColumns {
  std::string bytes() const {
    Encoder out;
    out.number(count).uuid({}).number(first_serial).number(1).number(gap).number(second_run).number(column_count);
    for (const char* name : {"a", second_name}) out.text(name).number(planes).raw(descriptors).raw("xyz");
    return out.raw(std::string(10'000, '\0')).take();
  }
  std::shared_ptr<const AttributeColumns> decode() const {
    const std::string stored = bytes();
    Decoder in(stored);
    return metadata::read_columns(in);
  }

  std::uint64_t count = 2;
  std::uint64_t first_serial = 5;
  std::uint64_t gap = 1;
  std::uint64_t second_run = 1;
  std::uint64_t column_count = 2;
  const char* second_name = "b";
  std::uint64_t planes = 1;
  std::string descriptors = "\x04\x08";
};

TEST(MalformedValues, ColumnsMustBeWhatTheModelPromises) {
  EXPECT_EQ(StoredColumns{}.decode()->columns().at(1)[1].text, "yz");
  EXPECT_THROW((StoredColumns{.count = 8193, .second_run = 8192}.decode()), Error);
  EXPECT_THROW(StoredColumns{.count = 1ULL << 50U}.decode(), Error);
  EXPECT_THROW(StoredColumns{.first_serial = UINT64_MAX}.decode(), Error);
  EXPECT_THROW(StoredColumns{.gap = UINT64_MAX}.decode(), Error);
  EXPECT_THROW(StoredColumns{.second_run = 0}.decode(), Error);
  EXPECT_THROW(StoredColumns{.second_run = 1ULL << 50U}.decode(), Error);
  EXPECT_THROW(StoredColumns{.column_count = 0}.decode(), Error);
  EXPECT_THROW(StoredColumns{.second_name = "a"}.decode(), Error);
  EXPECT_THROW(StoredColumns{.planes = 0}.decode(), Error);
  EXPECT_THROW(StoredColumns{.planes = 5}.decode(), Error);
  EXPECT_THROW(StoredColumns{.descriptors = "\x05\x08"}.decode(), Error);
  EXPECT_THROW((StoredColumns{.planes = 4, .descriptors = std::string(8, '\xfc')}.decode()), Error);
}

TEST(MalformedValues, LayersWithColumnsCannotBeDeeperThanAnyThatIsWritten) {
  const auto decode = [](std::uint32_t depth) {
    std::vector<AttributeColumn> columns{AttributeColumn(AttributeName("a"))};
    columns[0].append({});
    const auto cells = std::make_shared<AttributeColumns>(Uuid{}, std::vector<std::uint64_t>{0}, std::move(columns));
    std::shared_ptr<const AttributeLayer> top;
    for (; depth > 0; --depth) {
      top = std::make_shared<AttributeLayer>(AttributeLayer{.columns = cells, .below = top, .column_rows = 1});
    }
    const FlowFile flowfile(std::make_shared<Traits>(Traits{top}), {});
    metadata::ContentFiles files;
    metadata::decode_value(metadata::encode_value({{}, std::make_shared<Batch>(Siblings::of(flowfile))}, files), {});
  };
  EXPECT_NO_THROW(decode(AttributeLayer::max_depth));
  EXPECT_THROW(decode(AttributeLayer::max_depth + 1), Error);
}

TEST(MalformedValues, AWaiterMustHaveFlowfiles) {
  const StoredValue value = waiting::ParkedWaiter{.flowfiles = flowfiles(1)}.record();
  EXPECT_EQ(waiting::ParkedWaiter::from(value).flowfiles.count, 1U);
  EXPECT_THROW(waiting::ParkedWaiter::from({value.bytes}), Error);
  EXPECT_THROW(waiting::ParkedWaiter::from({value.bytes, std::make_shared<Batch>()}), Error);
}

TEST(MalformedValues, ARunOfBinMembersMustHaveFlowfiles) {
  MemoryTable table;
  BinMembers members(table, 0);
  members.add({Batch(flowfiles(1)), {0}});
  EXPECT_TRUE(members.first());
  table.first_value("").batch = std::make_shared<Batch>();
  EXPECT_THROW(members.first(), Error);
  table.first_value("").batch = nullptr;
  EXPECT_THROW(members.first(), Error);
}

TEST(MalformedValues, SignalCountsStopAtTheirLimit) {
  MemoryTable table;
  const SignalName name{"", "id"};
  waiting::SignalCounts counts(table, name, {});
  counts.apply({{name, "a", INT64_MAX}}, waiting::SignalCounts::Tracking::none);
  counts.apply({{name, "b", 1}}, waiting::SignalCounts::Tracking::none);
  counts.add_records(counts.records());
  EXPECT_EQ(counts.view(nullptr, "a").count("a"), INT64_MAX);
  EXPECT_EQ(counts.view(nullptr, "").count(""), INT64_MAX);
}

}  // namespace
}  // namespace sluice::testing
