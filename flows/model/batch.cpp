#include <algorithm>

#include <sluice/flows/model/batch.hpp>

namespace sluice {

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
  const auto rows = std::make_shared<std::vector<Row>>();
  rows->reserve(size());
  Batch compact;
  for (const Siblings& group : groups_) {
    rows->insert(rows->end(), group.rows().begin(), group.rows().end());
    compact.append({group.traits, rows, rows->size() - group.count, group.count});
  }
  return compact;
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
