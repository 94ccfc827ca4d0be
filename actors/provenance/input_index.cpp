#include <algorithm>
#include <bit>

#include <sluice/actors/provenance/input_index.hpp>

namespace sluice::provenance {
namespace {

/// A transaction has few groups of this size, so they can be searched one by one.
constexpr std::size_t large_count = 32;

bool is_same(const Row& one, const Row& other) {
  return one.measure == other.measure && one.offset == other.offset && one.length == other.length;
}

/// How many of `after`, from its start, lie unchanged and in this order in `before`.
std::size_t count_kept(std::span<const Row> after, std::span<const Row> before) {
  std::size_t count = 0;
  for (const Row& row : before) {
    if (row.serial != after[count].serial) continue;
    if (!is_same(row, after[count])) break;
    if (++count == after.size()) break;
  }
  return count;
}

}  // namespace

void InputIndex::add(const Siblings& siblings) {
  groups_.push_back(&siblings);
  if (siblings.count >= large_count) large_groups_.push_back(&siblings);
}

void InputIndex::add(const Batch& batch) {
  for (const Siblings& group : batch.groups()) add(group);
}

/// Most siblings go through a processor together, or a router picks some of them. Neither needs the hash table.
const Siblings* InputIndex::holder_of(const Siblings& after) const {
  if (after.count < large_count) return nullptr;
  for (const Siblings* group : large_groups_) {
    if (group->storage == after.storage && group->traits->seed == after.traits->seed && group->first <= after.first &&
        after.first + after.count <= group->first + group->count) {
      return group;
    }
  }
  for (const Siblings* group : large_groups_) {
    if (group->traits->seed == after.traits->seed && group->count <= after.count * large_count &&
        count_kept(after.rows(), group->rows()) == after.count) {
      return group;
    }
  }
  return nullptr;
}

bool InputIndex::has_seed(const Uuid& seed) {
  if (seeds_.empty()) {
    for (const Siblings* group : groups_) {
      if (seeds_.empty() || seeds_.back() != group->traits->seed) seeds_.push_back(group->traits->seed);
    }
    std::ranges::sort(seeds_);
  }
  return std::ranges::binary_search(seeds_, seed);
}

InputIndex::Slot& InputIndex::slot_of(const Uuid& seed, std::uint64_t serial) {
  constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  for (std::size_t index = (seed.low + serial) * golden_ratio >> 32U;; ++index) {
    Slot& slot = slots_[index & (slots_.size() - 1)];
    if (slot.row == nullptr || (slot.row->serial == serial && slot.group->traits->seed == seed)) return slot;
  }
}

void InputIndex::fill_slots() {
  std::size_t count = 0;
  for (const Siblings* group : groups_) count += group->count;
  slots_.resize(std::bit_ceil(2 * count));
  for (const Siblings* group : groups_) {
    for (const Row& row : group->rows()) slot_of(group->traits->seed, row.serial) = {group, &row};
  }
}

void InputIndex::match(const Siblings& after, const std::function<void(Transition)>& visit) {
  const auto unchanged = [](const Siblings& group, const Siblings& part) {
    return Transition{{group.traits, part.storage, part.first, part.count}, part};
  };
  const Uuid& seed = after.traits->seed;
  if (!has_seed(seed)) return visit({{}, after});
  if (const Siblings* holder = holder_of(after)) return visit(unchanged(*holder, after));
  if (slots_.empty()) fill_slots();

  const std::span<const Row> rows = after.rows();
  for (std::size_t first = 0, end = 1; first < rows.size(); first = end++) {
    const Slot start = slot_of(seed, rows[first].serial);
    const bool is_kept = start.row == nullptr || is_same(*start.row, rows[first]);
    for (; end < rows.size(); ++end) {
      const Slot& next = slot_of(seed, rows[end].serial);
      if (next.group != start.group) break;
      if (next.row == nullptr) continue;
      if (is_same(*next.row, rows[end]) != is_kept || (!is_kept && next.row != start.row + (end - first))) break;
    }
    const Siblings part = after.part(first, end - first);
    if (start.row == nullptr) {
      visit({{}, part});
    } else if (is_kept) {
      visit(unchanged(*start.group, part));
    } else {
      visit({start.group->part(static_cast<std::size_t>(start.row - start.group->rows().data()), part.count), part});
    }
  }
}

}  // namespace sluice::provenance
