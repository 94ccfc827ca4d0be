#include <cctype>
#include <map>

#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/reference/reference.hpp>

namespace sluice::reference {
namespace {

Json of_type(Json type) { return Json::object({{"type", std::move(type)}}); }
Json scalar() { return of_type(Json::array({"string", "number", "boolean"})); }
Json matching(const std::string& pattern) { return Json::object({{"type", "string"}, {"pattern", pattern}}); }
Json map_of(Json values) { return Json::object({{"type", "object"}, {"additionalProperties", std::move(values)}}); }
Json list_of(Json items) { return Json::object({{"type", "array"}, {"items", std::move(items)}}); }
Json any_of(std::initializer_list<Json> schemas) { return Json::object({{"anyOf", Json::array(schemas)}}); }

/// A pattern for the word in any letter case, for which JSON Schema has no flag.
std::string in_any_case(std::string_view word) {
  std::string pattern;
  for (const unsigned char c : word) {
    if (std::isalpha(c) != 0) {
      pattern += {'[', static_cast<char>(std::tolower(c)), static_cast<char>(std::toupper(c)), ']'};
    } else {
      if (std::string_view("^$\\.*+?()[]{}|").find(static_cast<char>(c)) != std::string_view::npos) pattern += '\\';
      pattern += static_cast<char>(c);
    }
  }
  return pattern;
}

/// Text of that form, or with a parameter or an expression in it.
Json spelled(std::string_view form) { return matching(fmt::format(R"(^({})$|[#$]\{{)", form)); }

Json schema_of(config::KeyShape shape) {
  switch (shape) {
    case config::KeyShape::names:
      return any_of({of_type("string"), list_of(of_type("string"))});
    case config::KeyShape::boolean:
      return any_of({of_type("boolean"), spelled(in_any_case("true") + "|" + in_any_case("false"))});
    case config::KeyShape::count:
      return any_of({of_type("integer"), spelled("[-+]?[0-9]+")});
    case config::KeyShape::size:
      return spelled(R"(|[0-9.]+\s*[kKmMgGtT]?[bB])");
    case config::KeyShape::duration:
      return spelled(R"(|[0-9.]+\s*[a-zA-Z]+)");
    case config::KeyShape::point:
      return Json::object({{"type", "array"}, {"items", of_type("number")}, {"minItems", 2}, {"maxItems", 2}});
    case config::KeyShape::comment:
    case config::KeyShape::text:
    case config::KeyShape::nested:
      break;
  }
  return of_type("string");
}

Json schema_of_value(const PropertySpec& property) {
  if (property.may_be_empty) return scalar();
  if (property.type == PropertyType::boolean) return schema_of(config::KeyShape::boolean);
  if (property.type == PropertyType::integer) return schema_of(config::KeyShape::count);
  if (property.type == PropertyType::size) return schema_of(config::KeyShape::size);
  if (property.type == PropertyType::duration) return schema_of(config::KeyShape::duration);
  if (property.type != PropertyType::choice) return scalar();

  std::string forms;
  for (const Choice& choice : property.choices) {
    forms += (forms.empty() ? "" : "|") + in_any_case(choice.value);
    if (!choice.display_name.empty()) forms += "|" + in_any_case(choice.display_name);
  }
  // The enum is what editors offer.
  const Json values = Json::array_of(property.choices, [](const Choice& choice) { return choice.value; });
  return any_of({Json::object({{"enum", values}}), spelled(forms)});
}

Json schema_of(const PropertySpec& property) {
  Json schema = schema_of_value(property);
  schema.add("description", property.summary);
  if (property.default_value) schema.add("default", *property.default_value);
  return schema;
}

Json object_of(const Json& properties, const Json& required, Json others = false) {
  return Json::object({{"type", "object"},
                       {"properties", properties},
                       {"required", required},
                       {"additionalProperties", std::move(others)}});
}

/// `nested` has the schemas of the keys of that shape.
Json schema_of(std::span<const config::FlowKey> keys, const std::map<std::string_view, Json>& nested = {}) {
  Json properties = Json::object();
  Json required = Json::array();
  for (const config::FlowKey& key : keys) {
    Json schema = key.shape == config::KeyShape::nested ? nested.at(key.name) : schema_of(key.shape);
    schema.add("description", key.summary);
    properties.add(key.name, std::move(schema));
    if (key.required) required.items.emplace_back(key.name);
  }
  return object_of(properties, required);
}

/// What holds for a processor or service if it is of this type.
Json rule_for(const Spec& spec) {
  Json properties = Json::object();
  Json required = Json::array();
  for (const PropertySpec& property : spec.properties) {
    properties.add(property.name, schema_of(property));
    if (property.required && !property.default_value) required.items.emplace_back(property.name);
  }
  const Json others = spec.dynamic_properties ? schema_of(*spec.dynamic_properties) : false;
  const Json is_type = Json::object({{"type", Json::object({{"const", spec.type}})}});
  return Json::object(
      {{"if", object_of(is_type, Json::array({"type"}), true)},
       {"then", object_of(Json::object({{"properties", object_of(properties, required, others)}}),
                          required.items.empty() ? Json::array() : Json::array({"properties"}), true)}});
}

Json component_schema(const Catalog& catalog, bool of_services) {
  Json types = Json::array();
  Json rules = Json::array();
  for (const auto& [type, spec] : catalog.specs()) {
    if (spec->provides.empty() == of_services) continue;
    types.items.emplace_back(type);
    rules.items.push_back(rule_for(*spec));
  }
  Json schema = schema_of(of_services ? std::span<const config::FlowKey>(config::service_keys) : config::processor_keys,
                          {{"type", Json::object({{"enum", types}})},
                           {"properties", map_of(scalar())},
                           {"retry", schema_of(config::retry_keys)}});
  if (!rules.items.empty()) schema.add("allOf", std::move(rules));
  return schema;
}

Json one_of(std::span<const std::string_view> names) {
  PropertySpec choice{.type = PropertyType::choice};
  for (const std::string_view name : names) choice.choices.push_back({std::string(name)});
  return schema_of_value(choice);
}

}  // namespace

Json flow_schema(const Catalog& catalog) {
  const Json parameters = map_of(any_of({scalar(), schema_of(config::parameter_keys, {{"value", scalar()}})}));
  const Json ports = any_of({schema_of(config::KeyShape::names), map_of(schema_of(config::port_keys))});
  const Json group =
      any_of({Json::object({{"$ref", "#"}}), schema_of(config::group_file_keys, {{"parameters", parameters}})});
  const Json connection = schema_of(
      config::connection_keys,
      {{"prioritizers", any_of({one_of(config::prioritizer_names), list_of(one_of(config::prioritizer_names))})},
       {"balance", any_of({one_of(config::balance_names), schema_of(config::balance_keys)})},
       {"compress", one_of(config::compression_names)}});

  const Json flow = schema_of(
      config::flow_keys,
      {{"parameters", parameters},
       {"services", map_of(component_schema(catalog, true))},
       {"processors", map_of(component_schema(catalog, false))},
       {"connections", list_of(connection)},
       {"groups", map_of(group)},
       {"inputs", ports},
       {"outputs", ports},
       {"concurrency", one_of(config::concurrency_names)},
       {"outbound", one_of(config::outbound_names)},
       {"labels", list_of(schema_of(config::label_keys))},
       {"settings", schema_of(config::settings_keys,
                              {{"provenance", schema_of(config::provenance_keys)},
                               {"cluster", schema_of(config::cluster_keys)},
                               {"workers", schema_of(config::worker_keys, {{"environment", map_of(scalar())}})}})}});
  Json schema = Json::object({{"$schema", "http://json-schema.org/draft-07/schema#"},
                              {"title", "Sluice flow"},
                              {"allowComments", true},
                              {"allowTrailingCommas", true}});
  schema.items.insert(schema.items.end(), flow.items.begin(), flow.items.end());
  return schema;
}

}  // namespace sluice::reference
