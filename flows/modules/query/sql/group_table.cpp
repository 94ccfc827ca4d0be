#include <algorithm>

#include <sluice/flows/modules/query/sql/group_table.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::size_t max_held_bytes = mebibytes(16).bytes;
constexpr std::size_t first_slots = 16;

}  // namespace

GroupTable::GroupTable(const std::vector<Merge>& merges)
    : key_count_(std::ranges::count(merges, Merge::key)),
      aggregates_(merges.begin() + static_cast<std::ptrdiff_t>(key_count_), merges.end()),
      slots_(first_slots) {}

std::string_view GroupTable::key_of(std::size_t group) const {
  return {keys_.data() + key_starts_[group], key_starts_[group + 1] - key_starts_[group]};
}

void GroupTable::grow() {
  std::vector<Slot> larger(2 * slots_.size());
  for (const Slot& slot : slots_) {
    if (slot.group == 0) continue;
    std::size_t at = slot.hash;
    while (larger[at &= larger.size() - 1].group != 0) ++at;
    larger[at] = slot;
  }
  slots_ = std::move(larger);
}

std::size_t GroupTable::find_group(std::string_view key, std::uint32_t hash) {
  std::size_t at = hash;
  for (; slots_[at &= slots_.size() - 1].group != 0; ++at) {
    if (slots_[at].hash == hash && key_of(slots_[at].group - 1) == key) return slots_[at].group - 1;
  }
  const std::size_t group = key_starts_.size() - 1;
  slots_[at] = {hash, static_cast<std::uint32_t>(group + 1)};
  key_starts_.push_back(static_cast<std::uint32_t>(keys_.append(key).size()));
  partials_.resize(partials_.size() + aggregates_.size());
  held_bytes_ += key.size() + 4 * sizeof(Slot) + aggregates_.size() * sizeof(Partial);
  if (2 * group > slots_.size()) grow();
  return group;
}

void GroupTable::merge(Merge kind, std::string_view cell, Partial& partial) {
  if (cell == null_cell) return;
  const bool is_first = partial.count++ == 0;
  if (kind == Merge::count) return;
  if (kind == Merge::sum) {
    partial.sum =
        partial.sum + Number::parse(cell.front() == number_tag ? cell.substr(1) : from_cell(cell, arena_).text());
  } else if (is_first) {
    partial.extreme = extremes_.size();
    held_bytes_ += sizeof(std::string) + extremes_.emplace_back(cell).size();
  } else if (std::string& extreme = extremes_[partial.extreme];
             kind == Merge::min ? compare_cells(cell, extreme) < 0 : compare_cells(cell, extreme) > 0) {
    held_bytes_ += cell.size() - std::min(cell.size(), extreme.capacity());
    extreme = cell;
  }
}

void GroupTable::add(const RowBlock& block, RowBlock& out) {
  for (std::string_view rows = block.rows(); !rows.empty();) {
    const Row row = take_row(rows);
    std::string_view cells = row.cells;
    for (std::size_t index = 0; index < key_count_; ++index) take_cell(cells);
    const std::size_t group = find_group(row.cells.substr(0, row.cells.size() - cells.size()), row.header.hash);
    for (std::size_t index = 0; index < aggregates_.size(); ++index) {
      merge(aggregates_[index], take_cell(cells), partials_[group * aggregates_.size() + index]);
    }
    if (held_bytes_ > max_held_bytes) flush(out);
  }
}

void GroupTable::flush(RowBlock& out) {
  auto partial = partials_.begin();
  for (std::size_t group = 0; group + 1 < key_starts_.size(); ++group) {
    arena_.clear();
    out.add_cells(key_of(group));
    for (const Merge kind : aggregates_) {
      if (partial->count == 0) {
        out.add_cell(null_cell);
      } else if (kind == Merge::min || kind == Merge::max) {
        out.add_cell(extremes_[partial->extreme]);
      } else {
        out.add_value(kind == Merge::sum ? partial->sum.value(arena_) : arena_.integer(partial->count));
      }
      ++partial;
    }
    out.end_row(0, 0);
  }
  std::ranges::fill(slots_, Slot());
  keys_.clear();
  key_starts_.resize(1);
  partials_.clear();
  extremes_.clear();
  held_bytes_ = 0;
}

}  // namespace sluice::query_module::sql
