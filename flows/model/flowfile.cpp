#include <sluice/flows/model/flowfile.hpp>

namespace sluice {
namespace {

using Source = AttributeChanges::Source;

constexpr AttributeKey uuid_key{"uuid"};

}  // namespace

AttributeValue FlowFile::value_of(const AttributeChanges& changes, const AttributeChanges::Entry& entry) const {
  using Kind = AttributeValue::Kind;
  switch (entry.source) {
    case Source::text:
    case Source::masked:
      return {Kind::text, changes.value_of(entry)};
    case Source::serial:
      return {Kind::number, {}, own_row().serial};
    case Source::measure:
      return {Kind::number, {}, own_row().measure};
    case Source::uuid:
      return {Kind::uuid, changes.value_of(entry), own_row().serial};
    case Source::removed:
      break;
  }
  return {};
}

AttributeValue FlowFile::get(AttributeKey key) const {
  if (const auto* entry = changes_.find(key)) return value_of(changes_, *entry);
  for (const AttributeLayer* layer = traits_->attributes.get(); layer != nullptr; layer = layer->below.get()) {
    if (const auto* entry = layer->changes.find(key)) return value_of(layer->changes, *entry);
  }
  return {};
}

std::vector<std::string> FlowFile::attribute_names() const {
  std::map<std::string_view, bool> present;
  const auto note = [&](const AttributeChanges& changes) {
    for (const auto& entry : changes.entries()) {
      present.emplace(changes.key_of(entry).name(), entry.source != Source::removed);
    }
  };
  note(changes_);
  for (const AttributeLayer* layer = traits_->attributes.get(); layer != nullptr; layer = layer->below.get()) {
    note(layer->changes);
  }

  std::vector<std::string> names;
  for (const auto& [name, is_present] : present) {
    if (is_present) names.emplace_back(name);
  }
  return names;
}

AttributeMap FlowFile::attributes() const {
  AttributeMap all;
  for (const std::string& name : attribute_names()) all.emplace_hint(all.end(), name, get(name).text());
  return all;
}

void FlowFile::set(AttributeKey key, std::string_view value) {
  if (key != uuid_key) changes_.put(key, Source::text, value);
}

void FlowFile::remove(AttributeKey key) {
  if (key != uuid_key) changes_.put(key, Source::removed);
}

Content FlowFile::content() const {
  Content content = traits_->head;
  content.append(Slice{traits_->file, own_row().offset, own_row().length});
  return content;
}

void FlowFile::set_content(const Content& content) {
  own_row();
  const Slice last = content.slices().empty() ? Slice{} : content.slices().back();
  auto traits = std::make_shared<Traits>(*traits_);
  traits->head = content.part(0, content.size() - last.length);
  traits->file = last.file;
  traits_ = std::move(traits);
  row_.offset = last.offset;
  row_.length = last.length;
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
  if (changes_.empty()) return traits_;
  auto traits = std::make_shared<Traits>(*traits_);
  traits->attributes = AttributeLayer::stack(traits_->attributes, changes_);
  return traits;
}

}  // namespace sluice
