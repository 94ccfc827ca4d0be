#include <algorithm>
#include <utility>

#include <sluice/flows/session/output_buffer.hpp>

namespace sluice::session {
namespace {

/// Fewer siblings than this are added one by one, so that they can share columns with their neighbours.
constexpr std::size_t min_added_at_once = 8;

/// Close to the limit on attributes, a flowfile gets a layer of its own, so that the limit is checked for it alone.
constexpr std::size_t max_bytes_in_shared_layer = max_attribute_bytes / 4;

}  // namespace

std::shared_ptr<const Traits> OutputBuffer::share(Traits traits) {
  for (const std::shared_ptr<const Traits>& recent : recent_traits_) {
    if (recent && *recent == traits) return recent;
  }
  memory_bytes_ += sizeof(Traits);
  return recent_traits_[next_recent_++ % recent_traits_.size()] = std::make_shared<Traits>(std::move(traits));
}

std::shared_ptr<const Traits> OutputBuffer::with_new_content(const FlowFile& flowfile) {
  if (!flowfile.content_) return flowfile.traits_;
  Traits traits = *flowfile.traits_;
  traits.set_content(*flowfile.content_);
  return share(std::move(traits));
}

std::shared_ptr<const Traits> OutputBuffer::with_attributes(const std::shared_ptr<const Traits>& traits,
                                                            const std::shared_ptr<const AttributeLayer>& attributes) {
  if (traits->attributes == attributes) return traits;
  Traits changed = *traits;
  changed.attributes = attributes;
  return share(std::move(changed));
}

std::shared_ptr<const AttributeLayer> OutputBuffer::constant_layer(const std::shared_ptr<const AttributeLayer>& below,
                                                                   const AttributeChanges& changes) {
  if (changes.empty()) return below;
  for (const ConstantLayer& recent : recent_layers_) {
    if (recent.below == below && recent.changes == changes) return recent.layer;
  }
  ConstantLayer made{AttributeLayer::stack(below, changes), below, changes};
  memory_bytes_ += sizeof(AttributeLayer) + changes.memory_bytes();
  if (recent_layers_.size() < max_recent) return recent_layers_.emplace_back(std::move(made)).layer;
  return (recent_layers_[next_layer_++ % max_recent] = std::move(made)).layer;
}

std::shared_ptr<const Traits> OutputBuffer::traits_for(const FlowFile& flowfile) {
  return with_attributes(with_new_content(flowfile), constant_layer(flowfile.traits_->attributes, flowfile.changes_));
}

void OutputBuffer::close_layer() {
  if (!builder_.empty()) {
    auto [constants, columns] = builder_.take(*environment_);
    const std::shared_ptr<const AttributeLayer> below = last_base_->attributes;
    if (columns) memory_bytes_ += sizeof(AttributeLayer) + constants.memory_bytes() + columns->memory_bytes();
    const std::shared_ptr<const AttributeLayer> layer =
        columns ? AttributeLayer::stack(below, std::move(constants), std::move(columns))
                : constant_layer(below, constants);
    for (Siblings& group : std::span(groups_).subspan(first_open_)) group.traits = with_attributes(group.traits, layer);
  }
  first_open_ = groups_.size();
}

void OutputBuffer::start_group(std::shared_ptr<const Traits> traits) {
  if (!rows_) rows_ = std::make_shared<std::vector<Row>>();
  groups_.push_back({std::move(traits), rows_, rows_->size(), 0});
  memory_bytes_ += sizeof(Siblings);
}

bool OutputBuffer::continues_last_group(const FlowFile& flowfile, const Row& row) const {
  if (first_open_ == groups_.size()) return false;
  if (flowfile.traits_ != last_base_ && *flowfile.traits_ != *last_base_) return false;
  const Traits& last = *groups_.back().traits;
  if (!flowfile.content_) return &last == flowfile.traits_.get() || last == *flowfile.traits_;
  const std::span<const Slice> slices = flowfile.content_->slices();
  if (slices.empty()) return last.head.size() == 0 && row.length == 0;
  return slices.back().file == last.file && std::ranges::equal(slices.first(slices.size() - 1), last.head.slices());
}

void OutputBuffer::add(const FlowFile& flowfile, const Row& row) {
  const std::shared_ptr<const AttributeLayer>& below = flowfile.traits_->attributes;
  if ((below ? below->flowfile_bytes : 0) + flowfile.changes_.text_bytes() > max_bytes_in_shared_layer) {
    close_layer();
    FlowFile alone = flowfile;
    alone.traits_ = with_attributes(alone.traits_, AttributeLayer::select(below, {&row.serial, 1}));
    start_group(traits_for(alone));
    first_open_ = groups_.size();
  } else {
    if (builder_.empty() || below != last_base_->attributes || !builder_.add(row.serial, flowfile.changes_)) {
      close_layer();
      builder_.add(row.serial, flowfile.changes_);
    }
    if (!continues_last_group(flowfile, row)) {
      last_base_ = flowfile.traits_;
      start_group(with_new_content(flowfile));
    }
  }
  Siblings& group = groups_.back();
  rows_->emplace_back() = row;
  ++group.count;
  load_ += {1, group.traits->head.size() + row.length};
}

void OutputBuffer::add(const FlowFile& flowfile) { add(flowfile, flowfile.row_); }

void OutputBuffer::add(const FlowFile& model, const Siblings& alike) {
  if (alike.count < min_added_at_once) {
    for (const Row& row : alike.rows()) add(model, row);
    return;
  }
  close_layer();
  Siblings added{traits_for(model), alike.storage, alike.first, alike.count};
  count(added);
  // A few rows are copied, so that they do not keep thousands alive.
  if (added.count < added.storage->size() / max_unused_share) {
    start_group(added.traits);
    rows_->insert(rows_->end(), added.rows().begin(), added.rows().end());
    groups_.back().count = added.count;
  } else {
    groups_.push_back(std::move(added));
  }
  first_open_ = groups_.size();
}

void OutputBuffer::count(const Siblings& flowfiles) {
  load_ += flowfiles.load();
  memory_bytes_ += sizeof(Siblings);
}

// Cells of the flowfiles that are taken back may stay in the columns, where nothing refers to them.
void OutputBuffer::undo(const Mark& mark) {
  close_layer();
  groups_.resize(mark.groups);
  first_open_ = groups_.size();
  if (!groups_.empty()) groups_.back().count = mark.last_count;
  if (rows_) rows_->resize(mark.rows);
  load_ = mark.load;
}

Batch OutputBuffer::take() {
  close_layer();
  if (rows_ && rows_->capacity() - rows_->size() > rows_->size() / 8) rows_->shrink_to_fit();
  Batch batch;
  for (Siblings& group : groups_) batch.append(std::move(group));
  *this = OutputBuffer(*environment_);
  return batch;
}

}  // namespace sluice::session
