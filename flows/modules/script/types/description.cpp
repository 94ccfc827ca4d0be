#include <algorithm>
#include <array>
#include <span>

#include <sluice/flows/modules/script/types/description.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/records/lookup_service.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

struct NativeKind {
  std::string_view java_interface;
  std::string_view kind;
};

/// The interfaces for which one of the engine's own services will do.
constexpr auto native_kinds = std::to_array<NativeKind>({
    {"org.apache.nifi.serialization.RecordReaderFactory", records::RecordReader::kind},
    {"org.apache.nifi.serialization.RecordSetWriterFactory", records::RecordWriter::kind},
    {"org.apache.nifi.lookup.LookupService", records::LookupService::kind},
    {"org.apache.nifi.lookup.RecordLookupService", records::LookupService::kind},
    {"org.apache.nifi.lookup.StringLookupService", records::LookupService::kind},
    {"org.apache.nifi.schemaregistry.services.SchemaRegistry", records::SchemaRegistry::kind},
});

std::string_view native_kind_of(std::string_view java_interface) {
  const auto found = std::ranges::find(native_kinds, java_interface, &NativeKind::java_interface);
  return found == native_kinds.end() ? std::string_view() : found->kind;
}

bool has(const json::Value& object, std::string_view key) {
  return object.find(key) != nullptr && !object.find(key)->is_null();
}

std::string text_at(const json::Value& object, std::string_view key) {
  return has(object, key) ? std::string(object.find(key)->text()) : "";
}

bool is_true_at(const json::Value& object, std::string_view key) {
  return has(object, key) && object.find(key)->is_true();
}

std::span<const json::Value> list_at(const json::Value& object, std::string_view key) {
  if (!has(object, key) || object.find(key)->array() == nullptr) return {};
  return *object.find(key)->array();
}

/// Setup matches a choice by either spelling, in any letter case. That must not turn one value into another.
bool are_distinct(const std::vector<Choice>& choices) {
  for (auto later = choices.begin(); later != choices.end(); ++later) {
    const auto hides_it = [&](const Choice& earlier) {
      return equals_ignoring_case(earlier.value, later->value) ||
             equals_ignoring_case(earlier.display_name, later->value);
    };
    if (std::any_of(choices.begin(), later, hides_it)) return false;
  }
  return true;
}

void read_service(const std::string& java_interface, PropertySpec& rules) {
  const std::string_view native = native_kind_of(java_interface);
  rules.type = PropertyType::service;
  // The root of all interfaces stands for any kind.
  if (java_interface != "org.apache.nifi.controller.ControllerService")
    rules.service = native.empty() ? java_interface : native;
  if (!native.empty()) rules.other_services = {java_interface};
  rules.may_be_empty = false;
  rules.expressions = Expressions::none;
}

PropertySpec read_property(const json::Value& property) {
  PropertySpec rules{.name = text_at(property, "name"), .summary = text_at(property, "summary"), .may_be_empty = true};
  rules.is_secret = is_true_at(property, "sensitive");
  rules.may_hold_secret = is_true_at(property, "may_be_sensitive");
  if (has(property, "default")) rules.default_value = text_at(property, "default");
  rules.required = is_true_at(property, "required") && !rules.default_value && list_at(property, "depends_on").empty();

  const std::string expressions = text_at(property, "expressions");
  if (expressions == "environment") rules.expressions = Expressions::environment;
  if (expressions == "flowfile") rules.expressions = Expressions::flowfile;

  if (const std::string service = text_at(property, "service"); !service.empty()) {
    read_service(service, rules);
    return rules;
  }
  std::vector<Choice> choices;
  for (const json::Value& each : list_at(property, "choices")) {
    Choice& choice = choices.emplace_back(Choice{text_at(each, "value"), text_at(each, "display_name")});
    if (choice.display_name == choice.value) choice.display_name.clear();
  }
  const bool allows_default =
      !rules.default_value || std::ranges::count(choices, *rules.default_value, &Choice::value) > 0;
  if (!choices.empty() && allows_default && are_distinct(choices)) {
    rules.type = PropertyType::choice;
    rules.choices = std::move(choices);
  }
  return rules;
}

/// A property takes its display name, unless another one has that as its key or its display name.
void read_properties(std::span<const json::Value> properties, Spec& spec) {
  for (const json::Value& property : properties) {
    PropertySpec& rules = spec.properties.emplace_back(read_property(property));
    const std::string shown = text_at(property, "display_name");
    const auto has_that_name = [&](const json::Value& other) {
      return text_at(other, "name") == shown || text_at(other, "display_name") == shown;
    };
    if (shown.empty() || shown == rules.name || std::ranges::count_if(properties, has_that_name) > 1) continue;
    spec.nifi.new_keys.push_back({rules.name, shown});
    rules.name = shown;
  }
}

/// Lets the importer leave out a service that a property names while it does not apply. Other values do no harm.
void read_dependencies(std::span<const json::Value> properties, Spec& spec) {
  for (const json::Value& property : properties) {
    if (text_at(property, "service").empty()) continue;
    const std::string name = property_of(spec, text_at(property, "name"));
    for (const json::Value& dependency : list_at(property, "depends_on")) {
      const auto other =
          std::ranges::find(spec.properties, property_of(spec, text_at(dependency, "name")), &PropertySpec::name);
      if (other == spec.properties.end()) continue;
      for (const json::Value& value : list_at(dependency, "values")) {
        other->dependents.push_back({name, std::string(value.text()), true});
      }
    }
  }
}

/// The keys of its earlier releases, for the importer.
void read_old_keys(const json::Value& description, Spec& spec) {
  if (has(description, "renamed") && description.find("renamed")->object() != nullptr) {
    const json::Object& renamed = *description.find("renamed")->object();
    for (const auto& [old_key, new_key] : renamed) {
      // A key may have been renamed more than once.
      const json::Value* last = &new_key;
      for (std::size_t steps = 0; steps < renamed.size() && renamed.find(last->text()) != nullptr; ++steps) {
        last = renamed.find(last->text());
      }
      spec.nifi.old_keys.push_back({old_key, property_of(spec, last->text())});
    }
  }
  for (const json::Value& key : list_at(description, "removed")) {
    spec.nifi.dropped_keys.push_back({std::string(key.text()), "*"});
  }
}

void read_interfaces(const json::Value& description, Spec& spec) {
  std::vector<std::string> kinds;
  for (const json::Value& each : list_at(description, "provides")) kinds.emplace_back(each.text());
  if (kinds.empty()) kinds.push_back(text_at(description, "class"));
  // Of the engine's own kinds, a worker can serve only this one.
  const auto is_lookup = [](const std::string& kind) { return native_kind_of(kind) == records::LookupService::kind; };
  if (std::ranges::any_of(kinds, is_lookup)) kinds.insert(kinds.begin(), records::LookupService::kind);
  spec.provides = kinds.front();
  spec.also_provides.assign(kinds.begin() + 1, kinds.end());
}

std::optional<Duration> read_schedule(const json::Value& description) {
  if (!has(description, "every")) return std::nullopt;
  try {
    const Duration every = parse_duration(text_at(description, "every"));
    return every > Duration::zero() ? std::optional(every) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // A cron expression, which only a flow can give.
  }
}

}  // namespace

TypeDescription read_description(const json::Value& description) {
  TypeDescription type{.class_name = text_at(description, "class"),
                       .is_stateful = is_true_at(description, "stateful"),
                       .is_serial = is_true_at(description, "serial"),
                       .triggers_when_empty = is_true_at(description, "triggers_when_empty"),
                       .has_dynamic_relationships = is_true_at(description, "dynamic_relationships")};
  const std::string input = text_at(description, "input");
  if (input == "required") type.input = TypeDescription::Input::required;
  if (input == "forbidden") type.input = TypeDescription::Input::forbidden;

  Spec& spec = type.spec;
  spec.type = text_at(description, "name");
  spec.summary = text_at(description, "summary");
  read_properties(list_at(description, "properties"), spec);
  read_dependencies(list_at(description, "properties"), spec);
  read_old_keys(description, spec);
  if (has(description, "dynamic_properties")) {
    spec.dynamic_properties = read_property(*description.find("dynamic_properties"));
    spec.dynamic_properties->required = false;
    spec.dynamic_properties->default_value.reset();
  }
  for (const json::Value& each : list_at(description, "relationships")) {
    spec.relationships.push_back({.name = text_at(each, "name"),
                                  .summary = text_at(each, "summary"),
                                  .conditional = is_true_at(each, "conditional")});
  }
  for (const json::Value& each : list_at(description, "writes")) {
    spec.writes.push_back({text_at(each, "name"), text_at(each, "summary")});
  }
  spec.default_every = read_schedule(description);
  if (is_true_at(description, "primary_only")) spec.primary_only_when = PropertyValue{};
  if (is_true_at(description, "is_service")) read_interfaces(description, spec);
  return type;
}

std::string key_of(const Spec& spec, std::string_view property) {
  const auto row = std::ranges::find(spec.nifi.new_keys, property, &NifiRename::to);
  return row == spec.nifi.new_keys.end() ? std::string(property) : row->from;
}

std::string property_of(const Spec& spec, std::string_view key) {
  const auto row = std::ranges::find(spec.nifi.new_keys, key, &NifiRename::from);
  return row == spec.nifi.new_keys.end() ? std::string(key) : row->to;
}

}  // namespace sluice::script_module
