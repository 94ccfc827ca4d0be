#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/records/schema_access.hpp>

namespace sluice::records {
namespace {

constexpr auto by_name = "schema-name";
constexpr auto by_text = "schema-text-property";

constexpr auto registry_property = "Schema Registry";
constexpr auto name_property = "Schema Name";
constexpr auto text_property = "Schema Text";
constexpr auto version_property = "Schema Version";
constexpr auto branch_property = "Schema Branch";

}  // namespace

std::vector<PropertySpec> SchemaAccess::properties(std::vector<Choice> own) {
  own.push_back({by_name, "Use 'Schema Name' Property"});
  own.push_back({by_text, "Use 'Schema Text' Property"});
  const auto text = [](const char* name, const char* summary, std::optional<std::string> preset) {
    return PropertySpec{
        .name = name, .summary = summary, .default_value = std::move(preset), .expressions = Expressions::flowfile};
  };
  return {{.name = strategy_property,
           .summary = "Where the schema comes from.",
           .type = PropertyType::choice,
           .default_value = own.front().value,
           .choices = own,
           .dependents = {{registry_property, by_name},
                          {"Schema Name", by_name},
                          {"Schema Version", by_name},
                          {"Schema Branch", by_name},
                          {"Schema Text", "schema-text"},
                          {"Schema Reference Reader", "schema-reference"}}},
          {.name = registry_property,
           .summary = "Holds the schema that `Schema Name` names.",
           .type = PropertyType::service,
           .service = SchemaRegistry::kind},
          text(name_property, "For `schema-name`: the schema's name in the registry.", "${schema.name}"),
          text(version_property, "Not supported, as a registry has one schema for each name.", std::nullopt),
          text(branch_property, "Not supported, as a registry has one schema for each name.", std::nullopt),
          text(text_property, "For `schema-text-property`: a schema in Avro's JSON.", "${avro.schema}")};
}

SchemaAccess::SchemaAccess(Setup& setup)
    : strategy_(setup.text(strategy_property)),
      name_(setup.expression(name_property)),
      text_(setup.expression(text_property)),
      registry_(setup.service<SchemaRegistry>(registry_property)) {
  if (strategy_ == by_name) {
    if (!registry_) setup.refuse(registry_property, "it is needed to find a schema by its name");
    for (const char* property : {version_property, branch_property}) {
      if (setup.has(property)) setup.refuse(property, "a registry has one schema for each name: put this in the name");
    }
  }
  const std::optional<std::string_view> constant = text_.constant();
  if (strategy_ != by_text) {
    if (constant && setup.given(text_property)) {
      setup.warn(text_property, fmt::format("it has no effect unless {} is {}", strategy_property, by_text));
    }
    return;
  }
  try {
    if (constant) constant_ = parse_avro_schema(*constant);
  } catch (const Error& error) {
    setup.refuse(text_property, error.what());
  }
}

SchemaPtr SchemaAccess::find(const FlowFile& flowfile) const {
  if (constant_) return constant_;
  if (strategy_ == by_text) {
    const std::string text = text_.text(flowfile);
    if (text.empty()) throw Error("there is no schema: {} is {}, which is empty", text_property, quote(text_.source()));
    return parsed_.get(text).schema;
  }
  if (strategy_ != by_name) return nullptr;
  const std::string name = name_.text(flowfile);
  if (name.empty()) throw Error("there is no schema: {} is {}, which is empty", name_property, quote(name_.source()));
  SchemaPtr schema = registry_->find(name);
  if (!schema) throw Error("the registry has no schema {}", quote(name));
  return schema;
}

}  // namespace sluice::records
