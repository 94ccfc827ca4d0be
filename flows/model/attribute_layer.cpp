#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/model/attribute_layer.hpp>

namespace sluice {
namespace {

std::shared_ptr<const AttributeLayer> make_layer(std::shared_ptr<const AttributeLayer> below, AttributeChanges changes,
                                                 std::shared_ptr<const AttributeColumns> columns) {
  auto layer =
      std::make_shared<AttributeLayer>(AttributeLayer{std::move(changes), std::move(columns), std::move(below)});
  layer->memory_bytes = sizeof(AttributeLayer) + layer->changes.memory_bytes();
  layer->flowfile_bytes = layer->changes.text_bytes();
  if (const AttributeColumns* own = layer->columns.get()) {
    layer->memory_bytes += own->memory_bytes();
    layer->flowfile_bytes += own->flowfile_bytes();
    layer->column_rows = own->serials().size();
  }
  if (const AttributeLayer* older = layer->below.get()) {
    layer->depth += older->depth;
    layer->memory_bytes += older->memory_bytes;
    layer->flowfile_bytes += older->flowfile_bytes;
    layer->column_rows = std::max(layer->column_rows, older->column_rows);
  }
  return layer;
}

/// Turns a stack of layers into one that gives the same attributes.
class Flattener {
 public:
  explicit Flattener(const AttributeLayer& top) {
    for (const AttributeLayer* layer = &top; layer != nullptr; layer = layer->below.get()) {
      if (layer->columns) add(*layer->columns);
      add(layer->changes);
    }
  }

  std::shared_ptr<const AttributeLayer> take() {
    if (sources_.empty()) return make_layer(nullptr, std::move(changes_), nullptr);
    Encoder id;
    std::vector<AttributeColumn> columns;
    columns.reserve(sources_.size());
    for (const std::vector<Source>& sources : sources_) {
      for (const Source& source : sources) id.uuid(source.set->id()).text(source.column->name().name());
      columns.push_back(merge(sources));
    }
    return make_layer(nullptr, std::move(changes_),
                      std::make_shared<AttributeColumns>(digest(id.take()), *serials_, std::move(columns)));
  }

 private:
  struct Source {
    const AttributeColumns* set;
    const AttributeColumn* column;
  };

  void add(const AttributeColumns& set) {
    // Flowfiles only ever leave a group of siblings, so the newest columns cover all that are left.
    if (serials_ == nullptr) serials_ = &set.serials();
    for (const AttributeColumn& column : set.columns()) {
      const std::string_view name = column.name().name();
      if (settled_.contains(name)) continue;
      const auto [index, is_new] = indexes_.try_emplace(name, sources_.size());
      if (is_new) sources_.emplace_back();
      sources_[index->second].push_back({&set, &column});
      if (column.is_all_text()) settled_.insert(name);
    }
  }

  void add(const AttributeChanges& changes) {
    for (const AttributeChanges::Entry& entry : changes.entries()) {
      const AttributeKey key = changes.key_of(entry);
      if (!settled_.insert(key.name()).second || entry.source == AttributeChanges::Source::removed) continue;
      changes_.put(key, entry.source, changes.value_of(entry));
    }
  }

  /// For each flowfile, the newest cell that is not unset.
  AttributeColumn merge(const std::vector<Source>& sources) const {
    AttributeColumn merged(sources.front().column->name());
    for (const std::uint64_t serial : *serials_) {
      AttributeColumn::Cell cell;
      for (auto source = sources.begin(); source != sources.end() && cell == AttributeColumn::Cell{}; ++source) {
        if (const auto position = source->set->position_of(serial)) cell = (*source->column)[*position];
      }
      if (merged.texts().size() + cell.text.size() > AttributeColumn::max_bytes) refuse_large_attributes();
      merged.append(cell);
    }
    return merged;
  }

  AttributeChanges changes_;
  const std::vector<std::uint64_t>* serials_ = nullptr;
  std::vector<std::vector<Source>> sources_;                   ///< for each column of the result, newest first
  std::unordered_map<std::string_view, std::size_t> indexes_;  ///< into `sources_`, by name
  std::unordered_set<std::string_view> settled_;               ///< names for which older layers do not matter
};

/// The same object as last time, if that was recently and it is still in use.
std::shared_ptr<const AttributeLayer> flattened(const std::shared_ptr<const AttributeLayer>& top) {
  struct Result {
    std::weak_ptr<const AttributeLayer> top;
    std::weak_ptr<const AttributeLayer> flat;
  };
  thread_local std::array<Result, 16> recent;
  thread_local std::size_t next = 0;
  for (const Result& result : recent) {
    if (result.top.owner_before(top) || top.owner_before(result.top)) continue;
    if (std::shared_ptr<const AttributeLayer> flat = result.flat.lock()) return flat;
  }
  std::shared_ptr<const AttributeLayer> flat = Flattener(*top).take();
  recent[next++ % recent.size()] = {top, flat};
  return flat;
}

}  // namespace

std::shared_ptr<const AttributeLayer> AttributeLayer::stack(std::shared_ptr<const AttributeLayer> below,
                                                            AttributeChanges changes,
                                                            std::shared_ptr<const AttributeColumns> columns) {
  // Each of thousands of siblings may get a layer of its own, and must not get a copy of all their cells with it.
  if (!columns && below && below->column_rows > 0 && below->depth >= max_depth) below = flattened(below);
  std::shared_ptr<const AttributeLayer> layer = make_layer(std::move(below), std::move(changes), std::move(columns));
  if (layer->depth > max_depth || layer->flowfile_bytes > max_attribute_bytes) layer = Flattener(*layer).take();
  if (layer->flowfile_bytes > max_attribute_bytes) refuse_large_attributes();
  return layer;
}

std::shared_ptr<const AttributeLayer> AttributeLayer::select(const std::shared_ptr<const AttributeLayer>& top,
                                                             std::span<const std::uint64_t> serials) {
  if (!top || top->column_rows == 0) return top;
  std::shared_ptr<const AttributeLayer> below = select(top->below, serials);
  const bool keeps_columns = !top->columns || std::ranges::includes(serials, top->columns->serials());
  if (keeps_columns && below == top->below) return top;
  return make_layer(std::move(below), top->changes, keeps_columns ? top->columns : top->columns->select(serials));
}

}  // namespace sluice
