#include <algorithm>
#include <set>

#include <sluice/config/nifi/property_keys.hpp>
#include <sluice/config/nifi/property_tables.hpp>
#include <sluice/config/nifi/unique_names.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/credentials.hpp>

namespace sluice::nifi {
namespace {

/// The row for that type, or for all types, that has the key.
template <class Row>
const Row* find_row(std::span<const Row> table, std::string_view type, std::string_view key) {
  const auto found = std::ranges::find_if(
      table, [&](const Row& row) { return row.key == key && (row.type == type || row.type.empty()); });
  return found == table.end() ? nullptr : &*found;
}

const PropertySpec* rules_named(const Spec& spec, std::string_view name) {
  const auto found = std::ranges::find(spec.properties, name, &PropertySpec::name);
  return found == spec.properties.end() ? nullptr : &*found;
}

/// The property of the spec that a name of NiFi's newest release stands for, or null.
const PropertySpec* newly_named(const Spec& spec, std::string_view name) {
  const auto* row = find_row(newest_keys(), spec.type, name);
  return row != nullptr ? rules_named(spec, row->name) : nullptr;
}

std::string current_value(const Spec& spec, std::string_view name, std::string value) {
  const auto row = std::ranges::find_if(renamed_values(), [&](const RenamedValue& each) {
    return each.type == spec.type && each.key == name && equals_ignoring_case(value, each.old_value);
  });
  return row != renamed_values().end() ? std::string(row->value) : std::move(value);
}

/// The property of the spec that an older or newer key stands for.
const PropertySpec* renamed(const Property& property, const Spec& spec) {
  if (const auto* rules = newly_named(spec, property.key)) return rules;
  if (const auto* row = find_row(renamed_keys(), spec.type, property.key)) {
    if (const auto* rules = rules_named(spec, row->name)) return rules;
  }
  // Where users name properties themselves, `mime.type` is not `Mime Type`.
  const bool is_nifis = !spec.dynamic_properties || property.is_dynamic == false;
  const auto found = std::ranges::find_if(spec.properties, [&](const PropertySpec& rules) {
    if (property.display_name != property.key && property.display_name == rules.name) return true;
    return is_nifis && slug(property.key, "") == slug(rules.name, "");
  });
  return found == spec.properties.end() ? nullptr : &*found;
}

Property* find(std::vector<Property>& properties, std::string_view key) {
  const auto found = std::ranges::find(properties, key, &Property::key);
  return found == properties.end() ? nullptr : &*found;
}

const std::string* value_of(std::vector<Property>& properties, std::string_view key) {
  const Property* property = find(properties, key);
  return property != nullptr && property->value ? &*property->value : nullptr;
}

Property& find_or_add(std::vector<Property>& properties, std::string_view key, Location location) {
  Property* property = find(properties, key);
  return property != nullptr ? *property
                             : properties.emplace_back(Property{.key = std::string(key), .location = location});
}

/// Whether it is a header with a credential, which NiFi exports in the clear.
bool is_credential_header(const Property& property) {
  const std::string value = property.value.value_or("");
  return !value.empty() && value.find("${") == std::string::npos && is_credential_name(property.key);
}

/// States what the export leaves to NiFi's defaults, where Sluice's are different.
void add_nifi_defaults(std::vector<Property>& properties, const Component& component, const Spec& spec) {
  const auto add = [&](std::string_view key, std::string_view value) -> Property& {
    Property& property = find_or_add(properties, key, component.location);
    if (!property.value) property.value = value;
    return property;
  };
  if (spec.type.ends_with("LookupService") && rules_named(spec, "CSV Format") != nullptr) add("CSV Format", "default");
  // Before NiFi had this choice, a configuration replaced its own types.
  if (value_of(properties, "Config Body") != nullptr || value_of(properties, "Config File") != nullptr) {
    if (spec.type == "IdentifyMimeType" && find(properties, "Config Strategy") == nullptr)
      add("Config Strategy", "Replace");
  }
  for (const auto& [type, key, value, before] : nifi_defaults()) {
    if ((type != spec.type && !type.empty()) || rules_named(spec, key) == nullptr) continue;
    if (before && (component.version.major == 0 || component.version >= *before)) continue;
    Property& property = add(key, value);
    property.is_kept_at_default = property.value == value;
  }
}

/// An export spells out NiFi's default limits, though no one chose them.
void lift_default_limits(std::vector<Property>& properties, const Spec& spec, const std::string& title,
                         ImportReport& findings) {
  for (const auto& [type, key, value, used_with] : default_limits()) {
    const PropertySpec* rules = type == spec.type ? rules_named(spec, key) : nullptr;
    Property* property = find(properties, key);
    if (rules == nullptr || rules->default_value || property == nullptr || !property->value) continue;
    if (!is_same_value(rules->type, *property->value, value)) continue;
    property->value.reset();
    if (!used_with.empty() && value_of(properties, used_with) == nullptr) continue;
    findings.warn(property->location,
                  fmt::format("{}, property {}: NiFi's default of {} is left out, so that larger values "
                              "are handled whole; to keep the limit, state it in the imported flow",
                              title, quote(key), value));
  }
}

/// What holds between one property and another.
void apply_dependencies(std::vector<Property>& properties, const Component& component, const Spec& spec) {
  for (const auto& [key, switch_key, switch_value] : dependent_keys()) {
    const PropertySpec* rules = rules_named(spec, switch_key);
    Property* property = find(properties, key);
    if (property == nullptr || rules == nullptr) continue;
    const std::string* stated = value_of(properties, switch_key);
    // A default strategy for schemas depends on the release, but a default format does not.
    if (stated == nullptr && switch_key != "CSV Format") continue;
    const std::string setting = stated != nullptr ? *stated : rules->default_value.value_or("");
    const bool is_active = equals_ignoring_case(setting.substr(0, switch_value.size()), switch_value);
    if (!is_active && !setting.starts_with('#')) property->value.reset();
  }

  // A secret of the user's own naming is there only because it was set.
  std::erase_if(properties, [&](const Property& property) {
    return !property.value && (!property.is_secret || rules_named(spec, property.key) != nullptr);
  });
  for (const auto& [secret, companion] : companion_secrets()) {
    const PropertySpec* rules = rules_named(spec, secret);
    const std::string* value = value_of(properties, companion);
    if (rules != nullptr && value != nullptr && !value->empty())
      find_or_add(properties, secret, component.location).is_secret = true;
  }
  for (const PropertySpec& rules : spec.properties) {
    if (rules.is_secret && rules.required) find_or_add(properties, rules.name, component.location).is_secret = true;
  }
}

}  // namespace

std::pair<std::string, std::string> from_newest_name(const Spec& spec, const std::string& name, std::string value) {
  const PropertySpec* rules = rules_named(spec, name) == nullptr ? newly_named(spec, name) : nullptr;
  if (rules == nullptr) return {name, std::move(value)};
  return {rules->name, current_value(spec, rules->name, std::move(value))};
}

bool is_same_value(PropertyType type, const std::string& value, std::string_view standard) {
  try {
    if (type == PropertyType::size) return parse_size(value) == parse_size(standard);
    if (type == PropertyType::duration) return parse_duration(value) == parse_duration(standard);
  } catch (const Error&) {
    return value == standard;
  }
  const bool ignores_case = type == PropertyType::boolean || type == PropertyType::choice;
  return ignores_case ? equals_ignoring_case(value, standard) : value == standard;
}

std::vector<Property> current_properties(const Component& component, const Spec& spec, const std::string& title,
                                         ImportReport& findings) {
  std::set<std::string_view> keys;
  for (const Property& property : component.properties) keys.insert(property.key);

  std::vector<Property> properties;
  for (Property property : component.properties) {
    const auto refuse = [&](std::string_view why) {
      findings.report(!component.disabled || component.kind == Component::Kind::service, property.location,
                      fmt::format("{}, property {}: {}", title, quote(property.key), why));
    };
    const bool is_users = property.is_dynamic == true && spec.dynamic_properties;
    const PropertySpec* rules = rules_named(spec, property.key);
    if (is_users && (rules != nullptr || newly_named(spec, property.key) != nullptr)) {
      if (property.value) refuse(fmt::format("{} has a setting of that name here; rename the property", spec.type));
      continue;
    }
    if (rules == nullptr && !is_users) {
      rules = renamed(property, spec);
      // An export that has the present key too means something else by the old one.
      if (rules != nullptr && !keys.insert(rules->name).second) rules = nullptr;
    }

    if (rules != nullptr) property.key = rules->name;
    const DroppedKey* dropped = is_users ? nullptr : find_row(dropped_keys(), spec.type, property.key);
    if (dropped != nullptr && dropped->is_harmless(property.value)) continue;
    if (rules == nullptr && (dropped != nullptr || !spec.dynamic_properties || property.is_dynamic == false)) {
      if (property.value) refuse(fmt::format("it cannot be carried over: {} has no such setting here", spec.type));
      continue;
    }
    if (property.value) property.value = current_value(spec, property.key, *property.value);
    // Sluice knows which of its own properties are secret.
    if (rules != nullptr) property.is_secret = rules->is_secret;
    if (rules == nullptr && spec.type == "InvokeHTTP" && is_credential_header(property)) property.is_secret = true;
    properties.push_back(std::move(property));
  }
  add_nifi_defaults(properties, component, spec);
  lift_default_limits(properties, spec, title, findings);
  apply_dependencies(properties, component, spec);
  return properties;
}

}  // namespace sluice::nifi
