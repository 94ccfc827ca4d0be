#include <sluice/flows/session/output_buffer.hpp>

namespace sluice::session {

void OutputBuffer::derive(const std::shared_ptr<const Traits>& base, const AttributeChanges& changes) {
  const bool same_attributes = base_ && base->attributes == base_->attributes && changes == changes_;
  if (same_attributes && *base == *base_) return;

  std::shared_ptr<const Traits> derived = base;
  if (!changes.empty()) {
    auto traits = std::make_shared<Traits>(*base);
    traits->attributes = same_attributes ? derived_->attributes : AttributeLayer::stack(base->attributes, changes);
    derived = std::move(traits);
    if (!same_attributes) memory_bytes_ += sizeof(AttributeLayer) + changes.memory_bytes();
  }
  derived_ = std::move(derived);
  base_ = base;
  changes_ = changes;
}

void OutputBuffer::start_group(const std::shared_ptr<const Traits>& traits) {
  if (!rows_) rows_ = std::make_shared<std::vector<Row>>();
  groups_.push_back({traits, rows_, rows_->size(), 0});
  memory_bytes_ += sizeof(Siblings) + sizeof(Traits);
}

void OutputBuffer::add(const std::shared_ptr<const Traits>& traits, std::span<const Row> rows) {
  Siblings& group = open_group(traits);
  rows_->insert(rows_->end(), rows.begin(), rows.end());
  group.count += rows.size();
  load_ += group.part(group.count - rows.size(), rows.size()).load();
}

void OutputBuffer::add(Siblings siblings) {
  // A few rows are copied, so that they do not keep thousands alive.
  if (siblings.count < siblings.storage->size() / 8 || siblings.count == 1)
    return add(siblings.traits, siblings.rows());
  load_ += siblings.load();
  memory_bytes_ += sizeof(Siblings) + sizeof(Traits);
  groups_.push_back(std::move(siblings));
}

OutputBuffer::Mark OutputBuffer::mark() const {
  return {groups_.size(), groups_.empty() ? 0 : groups_.back().count, rows_ ? rows_->size() : 0, load_};
}

void OutputBuffer::undo(const Mark& mark) {
  groups_.resize(mark.groups);
  if (!groups_.empty()) groups_.back().count = mark.last_count;
  if (rows_) rows_->resize(mark.rows);
  load_ = mark.load;
}

Batch OutputBuffer::take() {
  Batch batch;
  for (Siblings& group : groups_) batch.append(std::move(group));
  *this = {};
  return batch;
}

}  // namespace sluice::session
