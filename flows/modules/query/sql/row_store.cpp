#include <algorithm>
#include <array>
#include <bit>

#include <sluice/flows/modules/query/sql/row_store.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::uint64_t max_buckets = std::uint64_t{1} << 22U;

/// An index has this many, if it can use them, even when the budget is used up.
constexpr std::uint64_t assured_buckets = max_buckets / 4;

/// What a look at one stored row costs.
constexpr std::uint64_t entry_steps = 10;

}  // namespace

RowStore::RowStore(Budget& budget, std::uint64_t expected_rows) : budget_(budget), file_(budget) {
  if (expected_rows == 0) return;
  const std::uint64_t affordable = std::max(budget.free_memory() / 2 / sizeof(Position), assured_buckets);
  buckets_.assign(std::bit_floor(std::min({2 * expected_rows, max_buckets, affordable})), none);
  budget.take_memory(std::min(buckets_.size() * sizeof(Position), budget.free_memory()));
}

void RowStore::add(const RowBlock& block) {
  for (std::string_view rows = block.rows(); !buckets_.empty() && !rows.empty();) {
    __builtin_prefetch(&bucket(take_row(rows).header.hash));
  }
  buffer_.clear();
  for (std::string_view rows = block.rows(); !rows.empty();) {
    const Row row = take_row(rows);
    Entry entry{.header = row.header};
    if (row.header.number != 0) entry.header.number += block.records_before;
    if (!buckets_.empty() && row.header.hash != 0) {
      entry.previous = std::exchange(bucket(row.header.hash), end() + buffer_.size());
    }
    buffer_.append(std::bit_cast<std::array<char, sizeof entry>>(entry).data(), sizeof entry).append(row.cells);
  }
  file_.append(buffer_);
}

RowStore::Entry RowStore::entry_at(Position position) {
  Entry entry;
  std::memcpy(&entry, file_.view(position, sizeof entry, buffer_).data(), sizeof entry);
  return entry;
}

Row RowStore::read(Position& position, std::string& buffer) {
  const RowHeader header = entry_at(position).header;
  const Position cells = position + sizeof(Entry);
  position = cells + header.size;
  return {header, file_.view(cells, header.size, buffer)};
}

void RowStore::find(std::uint32_t hash, std::vector<Position>& found) {
  found.clear();
  for (Position position = bucket(hash); position != none;) {
    const Entry entry = entry_at(position);
    if (entry.header.hash == hash) found.push_back(position);
    position = entry.previous;
    budget_.spend_freely(entry_steps);
  }
}

}  // namespace sluice::query_module::sql
