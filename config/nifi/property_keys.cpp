#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <sluice/config/flow/property_names.hpp>
#include <sluice/config/nifi/property_keys.hpp>
#include <sluice/config/nifi/unique_names.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/credentials.hpp>
#include <sluice/flows/sdk/service_reference.hpp>

namespace sluice::nifi {
namespace {

using config::find_property;

// NiFi's shared libraries define these keys for many types, so they apply to every type, a plugin's too.
constexpr auto shared_keys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"record-reader", "Record Reader"},
    {"record-writer", "Record Writer"},
    {"include-zero-record-flowfiles", "Include Zero Record FlowFiles"},
    {"schema-access-strategy", "Schema Access Strategy"},
    {"schema-registry", "Schema Registry"},
    {"schema-name", "Schema Name"},
    {"schema-version", "Schema Version"},
    {"schema-branch", "Schema Branch"},
    {"schema-text", "Schema Text"},
    {"schema-reference-reader", "Schema Reference Reader"},
    {"csvutils-character-set", "Character Set"},
    {"SSL Protocol", "TLS Protocol"},
});
/// The usual names of a secret and its companion, which need no row in NifiMapping::companion_secrets.
constexpr auto usual_companions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Keystore Password", "Keystore Filename"},
    {"Private Key", "Certificate Chain"},
    {"Request Password", "Request Username"},
    {"Truststore Password", "Truststore Filename"},
});
/// Sluice caches schemas by itself, and the protocol version is that of Hortonworks' registry, which it lacks.
constexpr auto ignored_record_api_keys = std::to_array<std::string_view>(
    {"Schema Cache", "Schema Inference Cache", "schema-cache", "schema-inference-cache", "schema-protocol-version"});

enum class Dropped { no, harmlessly, with_loss };

/// Whether the property is one of NiFi's that the type lacks, and whether leaving it out changes the flow's results.
Dropped dropped_state(const Property& property, const Spec& spec) {
  if (std::ranges::count(ignored_record_api_keys, property.key) > 0) return Dropped::harmlessly;
  const auto row = std::ranges::find(spec.nifi.dropped_keys, property.key, &NifiDroppedKey::key);
  if (row == spec.nifi.dropped_keys.end()) return Dropped::no;
  const bool is_harmless =
      row->harmless == "*" || !property.value || equals_ignoring_case(*property.value, row->harmless);
  return is_harmless ? Dropped::harmlessly : Dropped::with_loss;
}

const PropertySpec* find_by_old_key(const Spec& spec, std::string_view key) {
  const auto row = std::ranges::find(spec.nifi.old_keys, key, &NifiRename::from);
  if (row != spec.nifi.old_keys.end()) return find_property(spec, row->to);
  for (const auto& [old_key, name] : shared_keys) {
    if (old_key == key) return find_property(spec, name);
  }
  return nullptr;
}

/// The property of the spec that an older or newer key stands for, or null.
const PropertySpec* renamed(const Property& property, const Spec& spec) {
  if (const auto* rules = config::find_by_new_key(spec, property.key)) return rules;
  if (const auto* rules = find_by_old_key(spec, property.key)) return rules;
  // Where users name properties themselves, `mime.type` is not `Mime Type`.
  const bool is_declared = !spec.dynamic_properties || property.is_dynamic == false;
  const auto found = std::ranges::find_if(spec.properties, [&](const PropertySpec& rules) {
    if (property.display_name != property.key && property.display_name == rules.name) return true;
    return is_declared && slug(property.key, "") == slug(rules.name, "");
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
  // The key may have a prefix, as in `request.header.X-Shop-Key`.
  const std::string last_part = property.key.substr(property.key.rfind('.') + 1);
  return !value.empty() && value.find("${") == std::string::npos &&
         (is_credential_name(property.key) || is_credential_name(last_part));
}

/// States what the export leaves to NiFi's defaults, where Sluice's are different.
void add_nifi_defaults(std::vector<Property>& properties, const Component& component, const Spec& spec) {
  const auto add = [&](std::string_view key, std::string_view value) -> Property& {
    Property& property = find_or_add(properties, key, component.location);
    if (!property.value) property.value = value;
    return property;
  };
  for (const auto& [key, value, used_with] : spec.nifi.added_properties) {
    const auto is_set = [&](const std::string& other) { return value_of(properties, other) != nullptr; };
    if (std::ranges::any_of(used_with, is_set) && find(properties, key) == nullptr) add(key, value);
  }
  for (const auto& [key, value, before] : spec.nifi.defaults) {
    if (find_property(spec, key) == nullptr) continue;
    if (before && (component.version.major == 0 || component.version >= *before)) continue;
    Property& property = add(key, value);
    property.is_kept_at_default = property.value == value;
  }
}

/// An export spells out NiFi's default limits, though no one chose them.
void lift_default_limits(std::vector<Property>& properties, const Spec& spec, const std::string& title,
                         ImportReport& import_report) {
  for (const auto& [key, value, used_with] : spec.nifi.default_limits) {
    const PropertySpec* rules = find_property(spec, key);
    Property* property = find(properties, key);
    if (rules == nullptr || rules->default_value || property == nullptr || !property->value) continue;
    if (!is_same_value(rules->type, *property->value, value)) continue;
    property->value.reset();
    if (!used_with.empty() && value_of(properties, used_with) == nullptr) continue;
    import_report.warn(property->location,
                       fmt::format("{}, property {}: NiFi's default of {} is left out, so that larger values "
                                   "are handled whole; to keep the limit, state it in the imported flow",
                                   title, quote(key), value));
  }
}

/// Unsets the properties that have no effect, because of the value of the property that they depend on.
void unset_inactive(std::vector<Property>& properties, const Spec& spec) {
  for (const PropertySpec& rules : spec.properties) {
    for (const DependentProperty& row : rules.dependents) {
      Property* property = find(properties, row.property);
      const std::string* stated = value_of(properties, rules.name);
      if (property == nullptr || (stated == nullptr && !row.follows_default)) continue;
      const std::string setting = stated != nullptr ? *stated : rules.default_value.value_or("");
      // Several rows for one property are alternatives.
      const bool is_active = std::ranges::any_of(rules.dependents, [&](const DependentProperty& other) {
        return other.property == row.property &&
               equals_ignoring_case(setting.substr(0, other.value_prefix.size()), other.value_prefix);
      });
      // A parameter may have any value.
      if (!is_active && !setting.starts_with('#')) property->value.reset();
    }
  }
}

/// Removes the properties without a value, except for the secrets that the export must have left out.
void keep_set_properties(std::vector<Property>& properties, const Component& component, const Spec& spec) {
  // A sensitive dynamic property is in the export only because it was set.
  std::erase_if(properties, [&](const Property& property) {
    return !property.value && (!property.is_secret || find_property(spec, property.key) != nullptr);
  });
  const auto add_if_companion_is_set = [&](std::string_view secret, std::string_view companion) {
    const PropertySpec* rules = find_property(spec, secret);
    const std::string* value = value_of(properties, companion);
    if (rules != nullptr && value != nullptr && !value->empty())
      find_or_add(properties, secret, component.location).is_secret = true;
  };
  for (const auto& [secret, companion] : usual_companions) add_if_companion_is_set(secret, companion);
  for (const auto& [secret, companion] : spec.nifi.companion_secrets) add_if_companion_is_set(secret, companion);
  for (const PropertySpec& rules : spec.properties) {
    if (rules.is_secret && rules.required) find_or_add(properties, rules.name, component.location).is_secret = true;
  }
}

}  // namespace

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

bool is_default(const PropertySpec& rules, const std::string& value) {
  return rules.default_value && is_same_value(rules.type, value, *rules.default_value);
}

std::vector<Property> current_properties(const Component& component, const Spec& spec, const std::string& title,
                                         ImportReport& import_report) {
  std::set<std::string_view> keys;
  for (const Property& property : component.properties) keys.insert(property.key);

  std::vector<Property> properties;
  for (Property property : component.properties) {
    const auto refuse = [&](std::string_view why) {
      import_report.report(!component.disabled || component.kind == Component::Kind::service, property.location,
                           fmt::format("{}, property {}: {}", title, quote(property.key), why));
    };
    // A type that declares what is a dynamic property in NiFi, as for a secret, maps that key to itself.
    const bool is_declared_here = std::ranges::any_of(
        spec.nifi.old_keys, [&](const NifiRename& key) { return key.from == property.key && key.to == key.from; });
    const bool is_dynamic = property.is_dynamic == true && spec.dynamic_properties && !is_declared_here;
    const PropertySpec* rules = find_property(spec, property.key);
    if (is_dynamic && (rules != nullptr || config::find_by_new_key(spec, property.key) != nullptr)) {
      if (property.value) refuse(fmt::format("{} has a setting of that name here; rename the property", spec.type));
      continue;
    }
    if (rules == nullptr && !is_dynamic) {
      rules = renamed(property, spec);
      // An export that has the present key too means something else by the old one.
      if (rules != nullptr && !keys.insert(rules->name).second) rules = nullptr;
    }

    if (rules != nullptr) property.key = rules->name;
    const Dropped dropped = is_dynamic ? Dropped::no : dropped_state(property, spec);
    if (dropped == Dropped::harmlessly) continue;
    const bool is_taken =
        spec.dynamic_properties && (property.is_dynamic != false || is_read_by_users_code(*spec.dynamic_properties));
    if (rules == nullptr && (dropped == Dropped::with_loss || !is_taken)) {
      if (property.value) refuse(fmt::format("it cannot be carried over: {} has no such setting here", spec.type));
      continue;
    }
    if (property.value) property.value = config::current_value(spec, property.key, *property.value);
    // Sluice knows which of its own properties are secret.
    if (rules != nullptr) property.is_secret = rules->is_secret;
    if (rules == nullptr && spec.nifi.has_header_properties && is_credential_header(property))
      property.is_secret = true;
    properties.push_back(std::move(property));
  }
  add_nifi_defaults(properties, component, spec);
  lift_default_limits(properties, spec, title, import_report);
  unset_inactive(properties, spec);
  keep_set_properties(properties, component, spec);
  return properties;
}

}  // namespace sluice::nifi
