#include <algorithm>
#include <cstring>
#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/redaction_pass.hpp>

namespace sluice::redaction {
namespace {

using State = AttributeColumn::State;

/// Smaller columns are cheaper to search again than to remember.
constexpr std::size_t min_remembered_rows = 16;
constexpr std::size_t max_remembered_bytes = mebibytes(4).bytes;
constexpr std::size_t bytes_per_result = 512;

/// Marks each cell with a byte that `find(offset)` returns. That is the next one from the offset on, or past the end.
template <class Find>
void mark_cells(const AttributeColumn& column, std::vector<bool>& marks, Find find) {
  const std::string_view texts = column.texts();
  const auto end_of = [&](std::size_t position) {
    const std::string_view text = column[position].text;
    return static_cast<std::size_t>(text.data() - texts.data()) + text.size();
  };
  std::size_t position = 0;
  for (std::size_t found = find(0); found < texts.size(); found = find(end_of(position))) {
    while (end_of(position) <= found) ++position;
    marks.resize(column.size());
    marks[position] = true;
  }
}

/// Unlike AttributeLayer::stack() it never flattens or refuses, whatever the masks add to the size.
std::shared_ptr<const AttributeLayer> replaced(const AttributeLayer& original, std::optional<AttributeChanges> changes,
                                               std::shared_ptr<const AttributeColumns> columns,
                                               std::shared_ptr<const AttributeLayer> below) {
  auto layer = std::make_shared<AttributeLayer>(original);
  if (changes) layer->changes = std::move(*changes);
  layer->columns = std::move(columns);
  layer->below = std::move(below);
  return layer;
}

bool may_hold_secret(const AttributeChanges::Entry& entry) {
  return has_text(entry) && entry.value_size >= shortest_in_attribute;
}

bool has_copy(const AttributeChanges& changes, const Secrets& secrets) {
  TextParts found;
  for (const auto& entry : changes.entries()) {
    if (!may_hold_secret(entry)) continue;
    for (const std::string_view secret : secrets)
      find_copies(changes.value_of(entry), secret, shortest_in_attribute, found);
  }
  return !found.empty();
}

}  // namespace

SearchedColumns::Columns SearchedColumns::find(const Columns& columns, const Uuid& context) const {
  const auto found = results_.find(columns);
  if (found == results_.end() || found->second.context != context) return nullptr;
  return found->second.masked ? found->second.masked : columns;
}

void SearchedColumns::add(const Columns& columns, const Uuid& context, const Columns& result) {
  if (columns->serials().size() < min_remembered_rows) return;
  if (memory_bytes_ > max_remembered_bytes) *this = {};
  results_[columns] = {context, result != columns ? result : nullptr};
  memory_bytes_ += bytes_per_result + (result != columns ? result->memory_bytes() : 0);
}

RedactionPass::RedactionPass(const Redactor& redactor, SearchedColumns& searched)
    : redactor_(redactor), searched_(searched) {
  layers_[nullptr].secrets = std::make_shared<Secrets>(redactor.values().begin(), redactor.values().end());
}

const std::shared_ptr<const Traits>& RedactionPass::traits(const std::shared_ptr<const Traits>& traits,
                                                           std::uint64_t serial) {
  const Attributes& attributes = masked_for_row(layer(traits->attributes), serial);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the traits outlive the pass
  if (attributes == traits->attributes) return traits;
  std::shared_ptr<const Traits>& masked = masked_traits_[traits.get()];
  if (!masked || masked->attributes != attributes) {
    auto copy = std::make_shared<Traits>(*traits);
    copy->attributes = attributes;
    masked = std::move(copy);
  }
  return masked;
}

RedactionPass::Layer& RedactionPass::layer(const Attributes& attributes) {
  if (const auto known = layers_.find(attributes.get()); known != layers_.end()) return known->second;
  Layer result{attributes.get(), &layer(attributes->below)};
  find_secrets(result);
  std::optional<AttributeChanges> changes = masked_changes(redactor_, attributes->changes, *result.secrets);
  std::shared_ptr<const AttributeColumns> columns = attributes->columns ? masked_columns(result) : nullptr;
  const Attributes& below = result.below->masked;
  const bool is_clean = !changes && columns == attributes->columns && below == attributes->below;
  result.masked = attributes;
  if (!is_clean) result.masked = replaced(*attributes, std::move(changes), std::move(columns), below);
  return layers_[attributes.get()] = std::move(result);
}

void RedactionPass::find_secrets(Layer& layer) const {
  const AttributeChanges& changes = layer.original->changes;
  for (const auto& entry : changes.entries()) {
    if (has_text(entry) && has_secret_name(redactor_, changes.key_of(entry)))
      layer.own_secrets.push_back(changes.value_of(entry));
  }
  if (const AttributeColumns* columns = layer.original->columns.get()) {
    for (const AttributeColumn& column : columns->columns()) {
      if (has_secret_name(redactor_, column.name())) layer.secret_columns.push_back(&column);
    }
  }
  layer.secrets = layer.below->secrets;
  layer.has_secret_columns = layer.below->has_secret_columns || !layer.secret_columns.empty();
  layer.context = layer.below->context;
  if (layer.own_secrets.empty() && layer.secret_columns.empty()) return;

  auto secrets = std::make_shared<Secrets>(*layer.secrets);
  Encoder context;
  context.uuid(layer.context).uuid(layer.secret_columns.empty() ? Uuid{} : layer.original->columns->id());
  for (const std::string_view secret : layer.own_secrets) {
    add_secret(secret, *secrets);
    context.text(secret);
  }
  layer.secrets = std::move(secrets);
  layer.context = digest(context.take());
}

/// Replaces `secrets` with all that the flowfile has up to this layer. Returns whether any is from a column.
bool RedactionPass::find_row_secrets(const Layer& layer, std::uint64_t serial, Secrets& secrets) const {
  if (!layer.has_secret_columns) {
    secrets = *layer.secrets;
    return false;
  }
  const bool had_own = find_row_secrets(*layer.below, serial, secrets);
  for (const std::string_view secret : layer.own_secrets) add_secret(secret, secrets);
  const std::size_t count = secrets.size();
  if (const auto position =
          layer.secret_columns.empty() ? std::nullopt : layer.original->columns->position_of(serial)) {
    for (const AttributeColumn* column : layer.secret_columns) add_secret((*column)[*position].text, secrets);
  }
  return had_own || secrets.size() > count;
}

/// The cells that may need a mask, leaving aside the secrets in columns. Empty if there are none.
std::vector<bool> RedactionPass::candidates_in(const AttributeColumn& column, const Layer& layer) const {
  std::vector<bool> marks;
  if (std::ranges::count(layer.secret_columns, &column) > 0) {
    marks.assign(column.size(), true);
    return marks;
  }
  const std::string_view texts = column.texts();
  if (texts.empty()) return marks;
  mark_cells(column, marks, [&](std::size_t start) { return find_possible_credential(texts, start); });
  bool has_secrets = false;
  for (const std::string_view secret : *layer.secrets) {
    if (secret.size() < shortest_in_attribute) continue;
    has_secrets = true;
    const std::string_view part = searched_part(secret);
    mark_cells(column, marks, [&](std::size_t start) {
      const void* found = memmem(texts.data() + start, texts.size() - start, part.data(), part.size());
      return found != nullptr ? static_cast<std::size_t>(static_cast<const char*>(found) - texts.data()) : texts.size();
    });
  }
  if (has_secrets) mark_cells(column, marks, [&](std::size_t start) { return texts.find('%', start); });
  return marks;
}

/// The layer's own columns if they need no mask.
std::shared_ptr<const AttributeColumns> RedactionPass::masked_columns(const Layer& layer) {
  const std::shared_ptr<const AttributeColumns>& set = layer.original->columns;
  if (auto known = searched_.find(set, layer.context)) return known;

  const std::vector<AttributeColumn>& columns = set->columns();
  std::vector<std::optional<AttributeColumn>> masked(columns.size());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const AttributeColumn& column = columns[index];
    const std::vector<bool> candidates = candidates_in(column, layer);
    if (candidates.empty() && !layer.has_secret_columns) continue;
    const bool is_secret_column = std::ranges::count(layer.secret_columns, &column) > 0;
    std::optional<AttributeColumn>& copy = masked[index];
    for (std::size_t position = 0; position < column.size(); ++position) {
      const AttributeColumn::Cell cell = column[position];
      const bool is_candidate = !candidates.empty() && candidates[position];
      const bool has_own_secrets = layer.has_secret_columns && !(is_secret_column && can_be_secret(cell.text)) &&
                                   (is_candidate || cell.text.size() >= shortest_in_attribute) &&
                                   find_row_secrets(layer, set->serials()[position], row_secrets_);
      std::optional<std::string> shown;
      if (is_candidate || has_own_secrets)
        shown = masked_value(redactor_, column.name(), cell.text, has_own_secrets ? row_secrets_ : *layer.secrets);
      if (shown && !copy) {
        copy.emplace(column.name());
        for (std::size_t earlier = 0; earlier < position; ++earlier) copy->append(column[earlier]);
      }
      if (!copy) continue;
      // Masks can be longer than what they hide. A column that would outgrow its limit shows less.
      const std::size_t room = AttributeColumn::max_bytes - AttributeColumns::max_rows * secret_mask.size();
      if (copy->texts().size() + (shown ? shown->size() : cell.text.size()) > room && !cell.text.empty())
        shown = secret_mask;
      copy->append(shown ? AttributeColumn::Cell{State::masked, *shown} : cell);
    }
  }
  if (std::ranges::none_of(masked, [](const auto& copy) { return copy.has_value(); })) {
    searched_.add(set, layer.context, set);
    return set;
  }

  std::vector<AttributeColumn> result;
  result.reserve(columns.size());
  for (std::size_t index = 0; index < columns.size(); ++index)
    result.push_back(std::move(masked[index]).value_or(columns[index]));
  // The values follow from the original's and the secrets, so a selection that is masked later gets the same id.
  const Uuid id = digest(Encoder("masked").uuid(set->id()).uuid(layer.context).take());
  SearchedColumns::Columns shown = std::make_shared<AttributeColumns>(id, set->serials(), std::move(result));
  searched_.add(set, layer.context, shown);
  return shown;
}

const RedactionPass::Attributes& RedactionPass::masked_for_row(Layer& layer, std::uint64_t serial) {
  if (!layer.has_secret_columns) return layer.masked;
  const Attributes& below = masked_for_row(*layer.below, serial);
  const AttributeChanges& constants = layer.original->changes;
  const bool has_own_masks = std::ranges::any_of(constants.entries(), may_hold_secret) &&
                             find_row_secrets(layer, serial, row_secrets_) && has_copy(constants, row_secrets_);
  std::optional<AttributeChanges> changes =
      has_own_masks ? masked_changes(redactor_, constants, row_secrets_) : std::nullopt;
  const AttributeChanges& wanted = changes ? *changes : layer.masked->changes;
  if (below == layer.masked->below && (!changes || wanted == layer.masked->changes)) return layer.masked;
  if (!layer.last_of_row || layer.last_of_row->below != below || layer.last_of_row->changes != wanted)
    layer.last_of_row = replaced(*layer.masked, std::move(changes), layer.masked->columns, below);
  return layer.last_of_row;
}

}  // namespace sluice::redaction
