#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/sdk/merging/merged_attributes.hpp>

namespace sluice {
namespace {

constexpr auto attribute_strategy = "Attribute Strategy";
constexpr auto only_common = "Keep Only Common Attributes";

constexpr AttributeKey mime_key{"mime.type"};

/// Attributes are looked up by a linear search, so their number is limited.
constexpr std::size_t max_names = 20'000;

/// `member` is a cursor on the members. Sets `is_own` if the answer is yes, but other siblings might make it no.
bool all_have(const Siblings& members, FlowFile& member, AttributeKey key, std::string_view wanted, bool& is_own) {
  AttributeValue::Buffer buffer;
  for (const Row& row : members.rows()) {
    member.move_to(row);
    const AttributeValue value = member.get(key);
    if (!value || value.text(buffer) != wanted) return false;
    if (!value.is_own) return true;
  }
  return is_own = true;
}

}  // namespace

PropertySpec MergedAttributes::property() {
  return {.name = attribute_strategy,
          .summary = "Whether the bundle gets the attributes that all members share, or all on which no two disagree.",
          .type = PropertyType::choice,
          .default_value = only_common,
          .choices = {{only_common}, {"Keep All Unique Attributes"}}};
}

MergedAttributes::Keep MergedAttributes::keep_of(const Setup& setup) {
  return setup.text(attribute_strategy) == only_common ? Keep::common : Keep::unique;
}

void MergedAttributes::add(const Siblings& members) {
  if (settled_ && settled_ == members.traits->attributes) return;
  has_read_own_ = false;
  FlowFile member = members[0];
  if (!std::exchange(has_begun_, true)) {
    if (const AttributeValue type = member.get(mime_key)) mime_type_ = type.text();
    if (keep_ == Keep::common) kept_ = member.attributes();
  }
  if (mime_type_ && !all_have(members, member, mime_key, *mime_type_, has_read_own_)) mime_type_.reset();
  keep_ == Keep::common ? keep_common(members, member) : keep_unique(members, member);
  settled_ = has_read_own_ ? nullptr : members.traits->attributes;
}

void MergedAttributes::keep_common(const Siblings& members, FlowFile& member) {
  std::erase_if(
      kept_, [&](const auto& entry) { return !all_have(members, member, entry.first, entry.second, has_read_own_); });
}

void MergedAttributes::keep_unique(const Siblings& members, FlowFile& member) {
  // A name that the first member lacks is that of a column.
  std::vector<AttributeKey> keys;
  member.list_attributes(keys);
  for (const AttributeLayer* layer = members.traits->attributes.get(); layer != nullptr; layer = layer->below.get()) {
    if (!layer->columns) continue;
    for (const AttributeColumn& column : layer->columns->columns()) {
      if (!member.get(column.name())) keys.push_back(column.name());
    }
  }
  for (const AttributeKey& key : keys) {
    bool is_own = true;
    for (auto row = members.rows().begin(); row != members.rows().end() && is_own && !disputed_.contains(key.name());
         ++row) {
      member.move_to(*row);
      const AttributeValue value = member.get(key);
      if (value) offer(key, value);
      is_own = value.is_own;
    }
    has_read_own_ = has_read_own_ || (is_own && !disputed_.contains(key.name()));
  }
}

void MergedAttributes::offer(AttributeKey key, const AttributeValue& value) {
  AttributeValue::Buffer buffer;
  const std::string_view text = value.text(buffer);
  const auto known = kept_.find(key.name());
  if (known == kept_.end()) {
    kept_.emplace(key.name(), text);
    bytes_ += key.name().size() + text.size();
  } else if (known->second != text) {
    disputed_.emplace(key.name());
    bytes_ -= known->second.size();
    kept_.erase(known);
  }
  if (bytes_ > max_attribute_bytes || kept_.size() + disputed_.size() > max_names) {
    throw Error("its members have more than {} different attributes, or {} MB of them: keep only the common ones",
                max_names, max_attribute_bytes >> 20U);
  }
}

}  // namespace sluice
