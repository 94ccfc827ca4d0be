#include <algorithm>
#include <bit>

#include <sluice/actors/provenance/input_index.hpp>

namespace sluice::provenance {
namespace {

/// The hash table costs about as much as this many walks along the whole input.
constexpr std::size_t max_walks = 16;

bool is_same(const Row& one, const Row& other) {
  return ((one.measure ^ other.measure) | (one.offset ^ other.offset) | (one.length ^ other.length)) == 0;
}

const Row* end_of(const Siblings& siblings) { return siblings.rows().data() + siblings.count; }

/// The row with the serial, if it lies where it would if no serial were missing between `from` and it. Otherwise null.
const Row* guess(const Row* from, const Row* end, std::uint64_t serial) {
  const std::uint64_t distance = serial - from->serial;
  return distance < static_cast<std::uint64_t>(end - from) && from[distance].serial == serial ? from + distance
                                                                                              : nullptr;
}

}  // namespace

void InputIndex::add(const Siblings& siblings) {
  if (siblings.count == 0) return;
  if (groups_.empty()) cursor_.row = siblings.rows().data();
  groups_.push_back(&siblings);
  row_count_ += siblings.count;
}

void InputIndex::add(const Batch& batch) {
  for (const Siblings& group : batch.groups()) add(group);
}

bool InputIndex::has_seed(const Uuid& seed) {
  if (groups_.empty()) return false;
  if (groups_[cursor_.group]->traits->seed == seed) return true;
  if (seeds_.empty()) {
    for (const Siblings* group : groups_) {
      if (seeds_.empty() || seeds_.back() != group->traits->seed) seeds_.push_back(group->traits->seed);
    }
    std::ranges::sort(seeds_);
  }
  return std::ranges::binary_search(seeds_, seed);
}

InputIndex::Place& InputIndex::slot_of(const Uuid& seed, std::uint64_t serial) {
  constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  for (std::size_t index = (seed.low + serial) * golden_ratio >> 32U;; ++index) {
    Place& slot = slots_[index & (slots_.size() - 1)];
    if (slot.row == nullptr || (slot.row->serial == serial && groups_[slot.group]->traits->seed == seed)) return slot;
  }
}

void InputIndex::fill_slots() {
  slots_.resize(std::bit_ceil(2 * row_count_));
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    for (const Row& row : groups_[group]->rows()) slot_of(groups_[group]->traits->seed, row.serial) = {group, &row};
  }
}

/// From the cursor to the end of the input, and then from its start.
InputIndex::Place InputIndex::walk_to(const Siblings& after, const Row& row) {
  std::size_t index = cursor_.group;
  for (std::size_t done = 0; done <= groups_.size(); ++done, index = index + 1 < groups_.size() ? index + 1 : 0) {
    const Siblings& group = *groups_[index];
    ++steps_;
    if (group.traits->seed != after.traits->seed) continue;
    const Row* end = end_of(group);
    if (group.storage == after.storage && &row >= group.rows().data() && &row < end) return {index, &row};
    const Row* from = done == 0 ? cursor_.row : group.rows().data();
    if (const Row* guessed = guess(from, end, row.serial)) return {index, guessed};
    const Row* found = std::ranges::find(from, end, row.serial, &Row::serial);
    steps_ += static_cast<std::size_t>(found - from);
    if (found != end) return {index, found};
  }
  return {};
}

InputIndex::Place InputIndex::find(const Siblings& after, const Row& row) {
  if (slots_.empty() && steps_ > max_walks * (row_count_ + 1)) fill_slots();
  const Place place = slots_.empty() ? walk_to(after, row) : slot_of(after.traits->seed, row.serial);
  if (place.row != nullptr) cursor_ = place;
  return place;
}

/// The longest start of `after` that comes from one group of the input. Its first flowfile is at `start`.
Transition InputIndex::follow(Place start, const Siblings& after) {
  const Siblings& group = *groups_[start.group];
  const Row* end = end_of(group);
  const std::span<const Row> rows = after.rows();
  const auto skipped = static_cast<std::size_t>(start.row - group.rows().data());
  if (start.row == rows.data()) {
    const std::size_t count = std::min(rows.size(), group.count - skipped);
    cursor_.row += count - 1;
    return {group.part(skipped, count), after.part(0, count)};
  }

  found_.resize(std::max(found_.size(), rows.size()));
  const Row* last = found_[0] = start.row;
  bool is_kept = is_same(*last, rows[0]);
  bool is_contiguous = true;
  std::size_t count = 1;
  for (; count < rows.size(); ++count) {
    const Row* next = guess(last, end, rows[count].serial);
    if (next == nullptr && last + 1 != end && last[1].serial == rows[count].serial) next = last + 1;
    if (next == nullptr) {
      cursor_ = {start.group, last};
      const Place place = find(after, rows[count]);
      if (place.row == nullptr || place.group != start.group) break;
      next = place.row;
    }
    is_kept &= is_same(*next, rows[count]);
    is_contiguous &= next == last + 1;
    last = found_[count] = next;
  }
  if (count == rows.size()) cursor_ = {start.group, last};

  // The input's rows are preferred, since the block probably has them from the step before.
  if (is_contiguous && is_kept)
    return {group.part(skipped, count), {after.traits, group.storage, group.first + skipped, count}};
  if (is_contiguous) return {group.part(skipped, count), after.part(0, count)};
  if (is_kept) return {{group.traits, after.storage, after.first, count}, after.part(0, count)};
  const auto gathered = std::make_shared<std::vector<Row>>();
  gathered->reserve(count);
  for (const Row* row : std::span(found_).first(count)) gathered->push_back(*row);
  return {{group.traits, gathered, 0, count}, after.part(0, count)};
}

void InputIndex::match(const Siblings& after, const std::function<void(Transition)>& visit) {
  if (!has_seed(after.traits->seed)) return visit({{}, after});
  const std::span<const Row> rows = after.rows();
  for (std::size_t first = 0, count = 0; first < rows.size(); first += count) {
    if (const Place start = find(after, rows[first]); start.row != nullptr) {
      Transition transition = first == 0 ? follow(start, after) : follow(start, after.part(first, rows.size() - first));
      count = transition.after.count;
      visit(std::move(transition));
    } else {
      count = 1;
      while (first + count < rows.size() && find(after, rows[first + count]).row == nullptr) ++count;
      visit({{}, after.part(first, count)});
    }
  }
}

}  // namespace sluice::provenance
