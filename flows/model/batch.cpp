#include <algorithm>
#include <unordered_map>

#include <sluice/flows/model/batch.hpp>

namespace sluice {
namespace {

std::size_t column_rows_of(const Siblings& group) {
  return group.traits->attributes ? group.traits->attributes->column_rows : 0;
}

const AttributeColumns* newest_columns_of(const Siblings& group) {
  const AttributeLayer* layer = group.traits->attributes.get();
  while (layer != nullptr && !layer->columns) layer = layer->below.get();
  return layer != nullptr ? layer->columns.get() : nullptr;
}

}  // namespace

Siblings Siblings::of(const FlowFile& flowfile) {
  return {flowfile.traits(), std::make_shared<std::vector<Row>>(1, flowfile.row()), 0, 1};
}

Load Siblings::load() const {
  Load load{count, count * traits->head.size()};
  for (const Row& row : rows()) load.bytes += row.length;
  return load;
}

void Batch::append(Siblings siblings) {
  if (siblings.count == 0) return;
  load_ += siblings.load();
  if (!groups_.empty()) {
    Siblings& last = groups_.back();
    if (last.traits == siblings.traits && last.storage == siblings.storage &&
        last.first + last.count == siblings.first) {
      last.count += siblings.count;
      return;
    }
  }
  groups_.push_back(std::move(siblings));
}

void Batch::append(const Batch& other) {
  groups_.insert(groups_.end(), other.groups_.begin(), other.groups_.end());
  load_ += other.load_;
}

std::size_t Batch::memory_bytes() const {
  std::size_t bytes = sizeof(Batch);
  const void* last_storage = nullptr;
  const AttributeLayer* last_top = nullptr;
  for (const Siblings& group : groups_) {
    bytes += sizeof(Siblings) + sizeof(Traits);
    if (group.storage.get() != last_storage) bytes += group.storage->capacity() * sizeof(Row);
    last_storage = group.storage.get();

    // Neighbours mostly share their lower layers, which count once.
    const AttributeLayer* top = group.traits->attributes.get();
    const AttributeLayer* shared = top;
    for (const AttributeLayer* other = last_top; shared != nullptr && shared != other;) {
      if (other != nullptr && other->depth >= shared->depth) {
        other = other->below.get();
      } else {
        shared = shared->below.get();
      }
    }
    if (top != nullptr) bytes += top->memory_bytes - (shared != nullptr ? shared->memory_bytes : 0);
    last_top = top;
  }
  return bytes;
}

Batch Batch::part(std::size_t skip, std::size_t take) const {
  if (skip == 0 && take >= size()) return *this;
  Batch part;
  for (const Siblings& group : groups_) {
    if (part.size() == take) break;
    const std::size_t skipped = std::min(skip, group.count);
    skip -= skipped;
    if (skipped < group.count) part.append(group.part(skipped, std::min(group.count - skipped, take - part.size())));
  }
  return part;
}

Batch Batch::compacted() const {
  struct Selection {
    std::vector<std::uint64_t> serials;
    std::shared_ptr<const AttributeLayer> attributes;
  };
  std::unordered_map<const AttributeLayer*, Selection> selections;
  for (const Siblings& group : groups_) {
    if (column_rows_of(group) == 0) continue;
    std::vector<std::uint64_t>& serials = selections[group.traits->attributes.get()].serials;
    for (const Row& row : group.rows()) serials.push_back(row.serial);
  }
  std::unordered_map<const Traits*, std::shared_ptr<const Traits>> selected_traits;
  const auto select = [&](const std::shared_ptr<const Traits>& traits) {
    auto& [serials, attributes] = selections.at(traits->attributes.get());
    if (!attributes) {
      std::ranges::sort(serials);
      serials.erase(std::ranges::unique(serials).begin(), serials.end());
      attributes = AttributeLayer::select(traits->attributes, serials);
    }
    std::shared_ptr<const Traits>& selected = selected_traits[traits.get()];
    if (!selected) {
      auto copy = std::make_shared<Traits>(*traits);
      copy->attributes = attributes;
      selected = std::move(copy);
    }
    return selected;
  };

  const auto rows = std::make_shared<std::vector<Row>>();
  rows->reserve(size());
  Batch compact;
  for (const Siblings& group : groups_) {
    rows->insert(rows->end(), group.rows().begin(), group.rows().end());
    compact.append({column_rows_of(group) > 0 ? select(group.traits) : group.traits, rows, rows->size() - group.count,
                    group.count});
  }
  return compact;
}

bool Batch::is_sparse() const {
  std::size_t rows = 0;
  std::size_t cells = 0;
  const Siblings* last = nullptr;
  for (const Siblings& group : groups_) {
    if (last == nullptr || last->storage != group.storage) rows += group.storage->size();
    if (last == nullptr || newest_columns_of(*last) != newest_columns_of(group)) cells += column_rows_of(group);
    last = &group;
  }
  return std::max(rows, cells) / max_unused_share > size();
}

std::vector<FlowFile> Batch::flowfiles() const {
  std::vector<FlowFile> flowfiles;
  flowfiles.reserve(size());
  for (const Siblings& group : groups_) {
    for (const Row& row : group.rows()) flowfiles.emplace_back(group.traits, row);
  }
  return flowfiles;
}

}  // namespace sluice
