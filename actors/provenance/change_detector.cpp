#include <algorithm>

#include <sluice/actors/provenance/change_detector.hpp>

namespace sluice::provenance {
namespace {

template <class HasChanged>
ChangeRun run_of(std::size_t first, std::size_t limit, HasChanged has_changed) {
  ChangeRun run{has_changed(first), first + 1};
  while (run.end < limit && has_changed(run.end) == run.has_changed) ++run.end;
  return run;
}

/// Layers that were compacted or read back from the disk are other objects, but their columns keep their ids.
bool are_same(const AttributeLayer* one, const AttributeLayer* other) {
  for (; one != other; one = one->below.get(), other = other->below.get()) {
    if (one == nullptr || other == nullptr || one->depth != other->depth) return false;
    if (one->columns && other->columns ? one->columns->id() != other->columns->id() : one->columns != other->columns)
      return false;
    const bool has_same_changes = std::ranges::equal(
        one->changes.entries(), other->changes.entries(), [&](const auto& entry, const auto& other_entry) {
          return entry.source == other_entry.source &&
                 one->changes.key_of(entry) == other->changes.key_of(other_entry) &&
                 one->changes.value_of(entry) == other->changes.value_of(other_entry);
        });
    if (!has_same_changes) return false;
  }
  return true;
}

void add_names(const AttributeLayer& layer, std::vector<AttributeKey>& names) {
  for (const auto& entry : layer.changes.entries()) names.push_back(layer.changes.key_of(entry));
  if (!layer.columns) return;
  for (const AttributeColumn& column : layer.columns->columns()) names.push_back(column.name());
}

}  // namespace

ChangeRun content_changes(const Transition& transition, std::size_t first) {
  const Siblings& before = transition.before;
  const Siblings& after = transition.after;
  if (before.traits->head != after.traits->head) {
    return run_of(first, after.count,
                  [&](std::size_t index) { return before[index].content() != after[index].content(); });
  }
  const Row* old_rows = before.rows().data();
  const Row* rows = after.rows().data();
  const bool is_same_file = before.traits->file == after.traits->file;
  if (is_same_file && old_rows == rows) return {false, after.count};
  return run_of(first, after.count, [&](std::size_t index) {
    const Row& row = rows[index];
    return row.length != old_rows[index].length ||
           (row.length > 0 && (!is_same_file || row.offset != old_rows[index].offset));
  });
}

void AttributeChangeDetector::prepare(const AttributeLayer* before, const AttributeLayer* after) {
  layers_ = {before, after};
  if (are_same(before, after)) {
    method_ = Method::none_changed;
  } else if (after != nullptr && are_same(before, after->below.get())) {
    const bool sets_all = !after->columns || !after->changes.empty() ||
                          std::ranges::any_of(after->columns->columns(), &AttributeColumn::is_all_text);
    method_ = sets_all ? Method::all_changed : Method::by_cells;
  } else {
    method_ = Method::by_values;
    names_.clear();
    for (; after != nullptr && !are_same(before, after); after = after->below.get()) add_names(*after, names_);
    // If the earlier layers are not below the new ones, these were flattened or made anew.
    for (; after == nullptr && before != nullptr; before = before->below.get()) add_names(*before, names_);
  }
}

bool AttributeChangeDetector::has_cell(std::uint64_t serial) const {
  const AttributeColumns& columns = *layers_.second->columns;
  const std::optional<std::size_t> position = columns.position_of(serial);
  return position && std::ranges::any_of(columns.columns(), [&](const AttributeColumn& column) {
           return column[*position].state != AttributeColumn::State::unset;
         });
}

bool AttributeChangeDetector::has_other_values(const Transition& transition, std::size_t index) const {
  const FlowFile before = transition.before[index];
  const FlowFile after = transition.after[index];
  return std::ranges::any_of(names_, [&](const AttributeKey& name) {
    const AttributeValue old_value = before.get(name);
    const AttributeValue value = after.get(name);
    AttributeValue::Buffer old_buffer;
    AttributeValue::Buffer buffer;
    return static_cast<bool>(old_value) != static_cast<bool>(value) || old_value.text(old_buffer) != value.text(buffer);
  });
}

ChangeRun AttributeChangeDetector::changes(const Transition& transition, std::size_t first, std::size_t limit) {
  const std::pair layers(transition.before.traits->attributes.get(), transition.after.traits->attributes.get());
  if (layers != layers_) prepare(layers.first, layers.second);
  if (method_ == Method::by_cells) {
    const std::span<const Row> rows = transition.after.rows();
    return run_of(first, limit, [&](std::size_t index) { return has_cell(rows[index].serial); });
  }
  if (method_ == Method::by_values)
    return run_of(first, limit, [&](std::size_t index) { return has_other_values(transition, index); });
  return {method_ == Method::all_changed, limit};
}

}  // namespace sluice::provenance
