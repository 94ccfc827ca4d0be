#include <algorithm>

#include <sluice/config/flow/property_names.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::config {

const PropertySpec* find_property(const Spec& spec, std::string_view name) {
  const auto found = std::ranges::find(spec.properties, name, &PropertySpec::name);
  return found == spec.properties.end() ? nullptr : &*found;
}

const PropertySpec* find_by_new_key(const Spec& spec, std::string_view key) {
  const auto row = std::ranges::find(spec.nifi.new_keys, key, &NifiRename::from);
  return row == spec.nifi.new_keys.end() ? nullptr : find_property(spec, row->to);
}

std::string current_value(const Spec& spec, std::string_view property, std::string value) {
  const auto row = std::ranges::find_if(spec.nifi.values, [&](const NifiValueRename& each) {
    return each.property == property && equals_ignoring_case(value, each.from);
  });
  if (row != spec.nifi.values.end()) return row->to;
  return value;
}

std::pair<std::string, std::string> from_newest_name(const Spec& spec, const std::string& name, std::string value) {
  const PropertySpec* rules = find_property(spec, name) == nullptr ? find_by_new_key(spec, name) : nullptr;
  if (rules == nullptr) return {name, std::move(value)};
  return {rules->name, current_value(spec, rules->name, std::move(value))};
}

}  // namespace sluice::config
