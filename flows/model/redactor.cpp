#include <algorithm>
#include <utility>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/model/secret_search.hpp>

namespace sluice {
namespace {

using redaction::Secrets;
using Source = AttributeChanges::Source;
using State = AttributeColumn::State;

bool matches(std::string_view pattern, std::string_view name) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return equals_ignoring_case(pattern, name);
  if (!equals_ignoring_case(pattern.substr(0, star), name.substr(0, star))) return false;
  for (std::size_t start = star; start <= name.size(); ++start) {
    if (matches(pattern.substr(star + 1), name.substr(start))) return true;
  }
  return false;
}

AttributeColumn::Cell cell_of(const AttributeColumns& columns, const AttributeColumn& column,
                              const FlowFile& flowfile) {
  const std::optional<std::size_t> position = columns.position_of(flowfile.row().serial);
  return position ? column[*position] : AttributeColumn::Cell{};
}

/// Oldest first. It reads the flowfile's row only for a secret column, so siblings without one can fail together.
void add_secrets(const Redactor& redactor, const AttributeLayer* layer, const FlowFile& flowfile, Secrets& secrets) {
  if (layer == nullptr) return;
  add_secrets(redactor, layer->below.get(), flowfile, secrets);
  redaction::add_secrets(redactor, layer->changes, secrets);
  if (!layer->columns) return;
  for (const AttributeColumn& column : layer->columns->columns()) {
    if (redaction::has_secret_name(redactor, column.name()))
      redaction::add_secret(cell_of(*layer->columns, column, flowfile).text, secrets);
  }
}

/// What a layer with columns changes of this flowfile.
AttributeChanges own_changes(const AttributeLayer& layer, const FlowFile& flowfile) {
  AttributeChanges changes = layer.changes;
  for (const AttributeColumn& column : layer.columns->columns()) {
    const auto [state, text] = cell_of(*layer.columns, column, flowfile);
    if (state == State::unset) continue;
    changes.put(column.name(),
                state == State::text     ? Source::text
                : state == State::masked ? Source::masked
                                         : Source::removed,
                text);
  }
  return changes;
}

/// The flowfile's attributes with their masks, and without the cells of its siblings.
std::shared_ptr<const AttributeLayer> masked_layers(const Redactor& redactor,
                                                    const std::shared_ptr<const AttributeLayer>& layer,
                                                    const FlowFile& flowfile, const Secrets& secrets) {
  if (!layer) return nullptr;
  std::shared_ptr<const AttributeLayer> below = masked_layers(redactor, layer->below, flowfile, secrets);
  std::optional<AttributeChanges> changes;
  if (layer->columns) changes = own_changes(*layer, flowfile);
  if (auto masked = redaction::masked_changes(redactor, changes ? *changes : layer->changes, secrets))
    changes = std::move(masked);
  if (!changes && below == layer->below) return layer;
  auto copy = std::make_shared<AttributeLayer>(*layer);
  if (changes) copy->changes = std::move(*changes);
  copy->columns = nullptr;
  copy->column_rows = 0;
  copy->below = std::move(below);
  copy->memory_bytes =
      sizeof(AttributeLayer) + copy->changes.memory_bytes() + (copy->below ? copy->below->memory_bytes : 0);
  return copy;
}

bool is_masked(const AttributeLayer* layer, AttributeKey key, const FlowFile& flowfile) {
  for (; layer != nullptr; layer = layer->below.get()) {
    if (const AttributeColumn* column = layer->columns ? layer->columns->find(key) : nullptr) {
      const State state = cell_of(*layer->columns, *column, flowfile).state;
      if (state != State::unset) return state == State::masked;
    }
    if (const auto* entry = layer->changes.find(key)) return entry->source == Source::masked;
  }
  return false;
}

}  // namespace

Redactor::Redactor(std::vector<std::string> attributes, std::vector<std::string> values)
    : attributes_(std::move(attributes)), values_(std::move(values)) {}

bool Redactor::is_secret(std::string_view attribute) const {
  if (is_credential_name(attribute)) return true;
  if (attributes_.empty()) return false;
  // A header or a parameter of a request is as secret as an attribute of its name.
  const std::string_view field = request_field_of(attribute);
  return std::ranges::any_of(attributes_, [&](const std::string& pattern) {
    return matches(pattern, attribute) || (!field.empty() && matches(pattern, field));
  });
}

Secrets Redactor::secrets_of(const FlowFile* flowfile) const {
  Secrets secrets(values_.begin(), values_.end());
  if (flowfile == nullptr) return secrets;
  add_secrets(*this, flowfile->traits_->attributes.get(), *flowfile, secrets);
  redaction::add_secrets(*this, flowfile->changes_, secrets);
  return secrets;
}

std::string Redactor::message(std::string_view text, const FlowFile* about) const {
  if (text.empty()) return {};
  return with_masks(text, redaction::secrets_in(*this, text, secrets_of(about), redaction::shortest_in_message));
}

std::string Redactor::without_parameters(std::string_view text) const {
  TextParts found;
  for (const std::string& value : values_) redaction::find_copies(text, value, redaction::shortest_in_message, found);
  return with_masks(text, std::move(found));
}

FlowFile Redactor::flowfile(const FlowFile& flowfile) const {
  // Every layer is searched for every secret, since one may have been copied from an older attribute.
  const Secrets secrets = secrets_of(&flowfile);
  FlowFile shown = flowfile;
  shown.singled_out_ = nullptr;
  shown.row_ = flowfile.row();
  std::shared_ptr<const AttributeLayer> attributes =
      masked_layers(*this, flowfile.traits_->attributes, flowfile, secrets);
  if (attributes != flowfile.traits_->attributes) {
    auto traits = std::make_shared<Traits>(*flowfile.traits_);
    traits->attributes = std::move(attributes);
    shown.traits_ = std::move(traits);
  }
  if (auto changes = redaction::masked_changes(*this, flowfile.changes_, secrets)) shown.changes_ = std::move(*changes);
  return shown;
}

std::vector<std::string> masked_attributes(const FlowFile& flowfile) {
  const std::shared_ptr<const Traits> traits = flowfile.traits();
  std::vector<std::string> names = flowfile.attribute_names();
  std::erase_if(names, [&](const std::string& name) { return !is_masked(traits->attributes.get(), name, flowfile); });
  return names;
}

}  // namespace sluice
