#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/merging/merged_attributes.hpp>

namespace sluice {
namespace {

constexpr auto attribute_strategy = "Attribute Strategy";
constexpr auto keep_common = "Keep Only Common Attributes";

constexpr AttributeKey mime_key{"mime.type"};

/// Attributes are looked up by a linear search, so their number is limited.
constexpr std::size_t max_names = 20'000;

bool all_have(const Siblings& members, const FlowFile& first, AttributeKey key, const std::string& wanted) {
  const AttributeValue value = first.get(key);
  if (!value || value.kind == AttributeValue::Kind::text) return value && value.view == wanted;
  for (std::size_t index = 0; index < members.count; ++index) {
    if (members[index].get(key).text() != wanted) return false;
  }
  return true;
}

}  // namespace

PropertySpec MergedAttributes::property() {
  return {.name = attribute_strategy,
          .summary = "Whether the bundle gets the attributes that all members share, or all on which no two disagree.",
          .type = PropertyType::choice,
          .default_value = keep_common,
          .choices = {{keep_common}, {"Keep All Unique Attributes"}}};
}

MergedAttributes::Keep MergedAttributes::keep_of(const Setup& setup) {
  return setup.text(attribute_strategy) == keep_common ? Keep::common : Keep::unique;
}

void MergedAttributes::add(const Siblings& members) {
  const FlowFile first = members[0];
  const bool is_first = !std::exchange(has_begun_, true);
  if (const AttributeValue type = first.get(mime_key); is_first && type) mime_type_ = type.text();
  if (mime_type_ && !all_have(members, first, mime_key, *mime_type_)) mime_type_.reset();

  if (keep_ == Keep::common) {
    if (is_first) kept_ = first.attributes();
    std::erase_if(kept_, [&](const auto& entry) { return !all_have(members, first, entry.first, entry.second); });
    return;
  }

  for (const std::string& name : first.attribute_names()) {
    if (disputed_.contains(name)) continue;
    const auto [entry, is_new] = kept_.try_emplace(name);
    if (is_new) {
      entry->second = first.get(name).text();
      bytes_ += name.size() + entry->second.size();
    }
    if (!all_have(members, first, name, entry->second)) {
      disputed_.insert(name);
      bytes_ -= entry->second.size();
      kept_.erase(entry);
    }
  }
  if (bytes_ > max_attribute_bytes || kept_.size() + disputed_.size() > max_names) {
    throw Error("its members have more than {} different attributes, or {} MB of them: keep only the common ones",
                max_names, max_attribute_bytes >> 20U);
  }
}

}  // namespace sluice
