#include <algorithm>
#include <utility>

#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/model/flowfile.hpp>

namespace sluice {
namespace {

using Source = AttributeChanges::Source;

constexpr AttributeKey uuid_key{"uuid"};

/// A name that the flowfiles of some layer have, or may have.
struct KnownName {
  AttributeKey key;
  bool is_removed = false;
  bool is_uncertain = false;  ///< some of the flowfiles may lack it
};

/// Sorted. The answer for the last layer is kept, since its flowfiles come one after another.
const std::vector<KnownName>& names_in(const std::shared_ptr<const AttributeLayer>& top) {
  thread_local std::weak_ptr<const AttributeLayer> last;
  thread_local std::vector<KnownName> names;
  if (!last.owner_before(top) && !top.owner_before(last)) return names;
  last.reset();
  names.clear();
  for (const AttributeLayer* layer = top.get(); layer != nullptr; layer = layer->below.get()) {
    if (layer->columns) {
      for (const AttributeColumn& column : layer->columns->columns())
        names.push_back({column.name(), false, !column.is_all_text()});
    }
    for (const auto& entry : layer->changes.entries())
      names.push_back({layer->changes.key_of(entry), entry.source == Source::removed});
  }
  const auto name_of = [](const KnownName& name) { return name.key.name(); };
  std::ranges::stable_sort(names, {}, name_of);
  names.erase(std::ranges::unique(names, {}, name_of).begin(), names.end());
  std::erase_if(names, [](const KnownName& name) { return name.is_removed; });
  last = top;
  return names;
}

}  // namespace

void Traits::set_content(const Content& content) {
  const Slice last = content.slices().empty() ? Slice{} : content.slices().back();
  head = content.part(0, content.size() - last.length);
  file = last.file;
}

AttributeValue FlowFile::value_of(const AttributeChanges& changes, const AttributeChanges::Entry& entry) const {
  using Kind = AttributeValue::Kind;
  switch (entry.source) {
    case Source::text:
    case Source::masked:
      return {Kind::text, changes.value_of(entry)};
    case Source::serial:
      return {Kind::number, {}, own_row().serial, true};
    case Source::measure:
      return {Kind::number, {}, own_row().measure, true};
    case Source::uuid:
      return {Kind::uuid, changes.value_of(entry), own_row().serial, true};
    case Source::removed:
      break;
  }
  return {};
}

AttributeValue FlowFile::get(AttributeKey key) const {
  using State = AttributeColumn::State;
  if (const auto* entry = changes_.find(key)) return value_of(changes_, *entry);
  bool is_own = false;
  for (const AttributeLayer* layer = traits_->attributes.get(); layer != nullptr; layer = layer->below.get()) {
    if (const AttributeColumn* column = layer->columns ? layer->columns->find(key) : nullptr) {
      is_own = true;
      const std::optional<std::size_t> position = layer->columns->position_of(own_row().serial);
      const AttributeColumn::Cell cell = position ? (*column)[*position] : AttributeColumn::Cell{};
      if (cell.state == State::removed) break;
      if (cell.state != State::unset) return {AttributeValue::Kind::text, cell.text, 0, true};
    }
    if (const auto* entry = layer->changes.find(key)) {
      // Returned in place: a copy is loaded in vectors just after it was stored in words, which stalls.
      if (!is_own) return value_of(layer->changes, *entry);
      AttributeValue value = value_of(layer->changes, *entry);
      value.is_own = true;
      return value;
    }
  }
  return {.is_own = is_own};
}

void FlowFile::list_attributes(std::vector<AttributeKey>& keys) const {
  keys.clear();
  for (const KnownName& name : names_in(traits_->attributes)) {
    if (changes_.find(name.key) == nullptr && (!name.is_uncertain || get(name.key))) keys.push_back(name.key);
  }
  if (changes_.empty()) return;
  for (const auto& entry : changes_.entries()) {
    if (entry.source != Source::removed) keys.push_back(changes_.key_of(entry));
  }
  std::ranges::sort(keys, {}, &AttributeKey::name);
}

std::vector<std::string> FlowFile::attribute_names() const {
  std::vector<AttributeKey> keys;
  list_attributes(keys);
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const AttributeKey& key : keys) names.emplace_back(key.name());
  return names;
}

AttributeMap FlowFile::attributes() const {
  std::vector<AttributeKey> keys;
  list_attributes(keys);
  AttributeMap all;
  for (const AttributeKey& key : keys) all.emplace_hint(all.end(), key.name(), get(key).text());
  return all;
}

void FlowFile::set(AttributeKey key, std::string_view value) {
  if (key != uuid_key) changes_.put(key, Source::text, value);
}

void FlowFile::remove(AttributeKey key) {
  if (key != uuid_key) changes_.put(key, Source::removed);
}

Content FlowFile::content() const {
  const Row& row = own_row();
  if (content_) return *content_;
  Content content = traits_->head;
  content.append(Slice{traits_->file, row.offset, row.length});
  return content;
}

void FlowFile::set_content(Content content) {
  own_row();
  const std::span<const Slice> slices = content.slices();
  row_.offset = slices.empty() ? 0 : slices.back().offset;
  row_.length = slices.empty() ? 0 : slices.back().length;
  content_ = std::move(content);
}

TimePoint FlowFile::lineage_moment() const {
  return traits_->lineage_started + Duration(fragment_of() ? 0 : own_row().serial);
}

std::shared_ptr<const Split> FlowFile::fragment_of() const {
  return traits_->is_fragment || !traits_->split ? traits_->split : traits_->split->outer;
}

std::uint64_t FlowFile::fragment_index() const {
  if (!traits_->split) return 0;
  return traits_->is_fragment ? own_row().serial : traits_->split->outer_index;
}

std::shared_ptr<const Traits> FlowFile::traits() const {
  if (changes_.empty() && !content_) return traits_;
  auto traits = std::make_shared<Traits>(*traits_);
  if (!changes_.empty()) traits->attributes = AttributeLayer::stack(traits_->attributes, changes_);
  if (content_) traits->set_content(*content_);
  return traits;
}

}  // namespace sluice
