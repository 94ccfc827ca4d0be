// The first byte says which kind of stored value the rest is. The target calls each decoder as if the value's checksum
// had matched, and compresses the body of a provenance block itself.

#include <optional>

#include <zstd.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/sdk/merging/bin_store.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>
#include <sluice/flows/waiting/signals/signal_counts.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/provenance/block.hpp>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/sample_batch.hpp"
#include "tests/support/memory_table.hpp"

namespace sluice::fuzzing {
namespace {

using namespace metadata;
using namespace provenance;
using testing::MemoryTable;
using waiting::ParkedWaiter;
using waiting::SignalCounts;

// clang-format off
enum Kind : std::uint8_t {
  batch, block_index, compressed_block_body, block_body, waiter, signal_node, bin, bin_members, column_set,
  kind_count
};
// clang-format on

std::shared_ptr<const ContentFile> find_file(std::uint64_t id) { return std::make_shared<MemoryFile>("", id); }

const SignalName& signal_name() {
  static const SignalName name{"space", "id"};
  return name;
}

std::string signal_root(MemoryTable& table) {
  const SignalUpdate update{{signal_name(), "rows", 2, {{"k", "v"}}}, sample_siblings().traits->split, {1, 2}};
  SignalCounts counts(table, signal_name(), {});
  counts.apply(update, SignalCounts::Tracking::counts);
  return counts.encoded_root();
}

/// With one closed bin, whose number is 0.
MemoryTable bin_table() {
  MemoryTable table;
  BinStore bins(table);
  Bin made = bins.create({1, 2}, {});
  made.fragment_set = {3, 1, Uuid{3, 4}};
  made.bundle = sample_siblings()[0];
  bins.store(made, nullptr);
  bins.members(made).add({Batch(sample_siblings()), {1, 3, 4}});
  bins.close(made, &made);
  bins.save();
  return table;
}

void read_batch(std::string_view stored) {
  content::ReferenceCounts references;
  add_references(references, stored, -1);
  content::ByteRanges ranges;
  add_ranges(stored, [&](std::uint64_t) { return &ranges; });
  const StoredValue value = decode_with_references(stored, find_file);
  inspect(value.batch);
  ContentFiles files;
  encode_with_references(value, files);
}

void read_block_body(std::string_view body) {
  for (const EventGroup& events : decode_block_body(body, 1000, find_file)) {
    name_of(events.header.kind);
    for (const auto& [before, after] : events.transitions) {
      if (before.traits) inspect(before);
      inspect(after);
    }
  }
}

std::string compressed(std::string_view bytes) {
  std::string result(ZSTD_compressBound(bytes.size()), '\0');
  result.resize(ZSTD_compress(result.data(), result.size(), bytes.data(), bytes.size(), 1));
  return result;
}

/// With a column that is compressed, and one that is the same.
std::string sample_column_set() {
  std::vector<AttributeColumn> columns;
  for (const char* name : {"a", "b"}) {
    AttributeColumn& column = columns.emplace_back(AttributeName(name));
    column.append({AttributeColumn::State::text, std::string(200, 'x')});
    column.append({});
  }
  ColumnSet set;
  set.add(std::make_shared<AttributeColumns>(Uuid{1, 2}, std::vector<std::uint64_t>{1, 3}, std::move(columns)));
  return set.pack();
}

void read_signal_node(const StoredValue& value) {
  MemoryTable table;
  signal_root(table);
  SignalCounts::name_in(value.bytes);
  SignalCounts counts(table, signal_name(), {});
  counts.restore(value.bytes, true);
  counts.view(nullptr, "").count("");
  counts.view(sample_siblings().traits->split.get(), "rows");
  counts.add_records(counts.records());
}

void read_bin(std::string_view prefix, const StoredValue& value) {
  MemoryTable table = bin_table();
  table.first_value(prefix) = value;
  const BinStore bins(table);
  const BinMembers members = bins.members(bins.front().value());
  for (MemberCursor cursor; const auto next = cursor.next(members);) inspect(next->run->flowfiles);
}

}  // namespace

std::vector<std::string> seeds() {
  const Siblings flowfiles = sample_siblings();
  const std::vector<EventGroup> events{
      {{.kind = EventKind::fork, .processor = "split", .relative = {Relative::Kind::parent, {1, 2}}},
       {{{}, flowfiles}}},
      {{.kind = EventKind::route, .replay_into = QueueName{QueueName::Kind::connection, "a"}},
       {{flowfiles, flowfiles}, {sample_siblings(), flowfiles}}}};
  const EncodedBlock block = BlockEncoder().encode(events);
  const std::string& body = block.body;
  std::string plain_body(4096, '\0');
  plain_body.resize(ZSTD_decompress(plain_body.data(), plain_body.size(), body.data(), body.size()));

  ContentFiles files;
  MemoryTable signals;
  return {with_choice(batch, encode_with_references({"bytes", sample_batch()}, files)),
          with_choice(block_index, block.index(1, std::vector<std::uint64_t>{0, 200})),
          with_choice(column_set, sample_column_set()),
          with_choice(compressed_block_body, body),
          with_choice(block_body, plain_body),
          with_choice(waiter, encode_value(ParkedWaiter{.processor = "wait", .flowfiles = flowfiles}.record(), files)),
          with_choice(signal_node, signal_root(signals)),
          with_choice(bin, encode_value(bin_table().first_value("c"), files)),
          with_choice(bin_members, encode_value(bin_table().first_value("m"), files))};
}

void run(std::string_view input) {
  const std::size_t kind = take_choice(input, kind_count);
  if (kind == batch) read_batch(input);
  if (kind == block_index) BlockIndex().decode(input);
  if (kind == compressed_block_body) read_block_body(input);
  if (kind == block_body) read_block_body(compressed(input));
  if (kind == column_set) ColumnSet::unpack(input, [](std::string_view) { return true; });
  if (kind == waiter) inspect(ParkedWaiter::from(decode_value(input, find_file)).flowfiles);
  if (kind == signal_node) read_signal_node({std::string(input)});
  if (kind == bin || kind == bin_members) read_bin(kind == bin ? "c" : "m", decode_value(input, find_file));
}

}  // namespace sluice::fuzzing
