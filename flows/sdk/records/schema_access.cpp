#include <algorithm>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/records/schema_access.hpp>

namespace sluice::records {
namespace {

constexpr auto by_name = "schema-name";
constexpr auto by_text = "schema-text-property";
constexpr auto by_reference = "schema-reference-reader";

constexpr auto registry_property = "Schema Registry";
constexpr auto name_property = "Schema Name";
constexpr auto text_property = "Schema Text";
constexpr auto version_property = "Schema Version";
constexpr auto branch_property = "Schema Branch";
constexpr auto reference_property = "Schema Reference Reader";

/// Blank text means the latest version. Throws Error.
std::optional<std::int64_t> parse_version(std::string_view text) {
  if (trim(text).empty()) return std::nullopt;
  const std::optional<std::int64_t> version = parse_integer(trim(text));
  if (!version || *version < 1) throw Error("the schema's version is {}, and must be a number from 1", quote(text));
  return version;
}

/// Whether a property that SchemaAccess does not read has an expression that may read attributes.
bool has_other_expressions(const Setup& setup) {
  const auto reads = [&](const PropertySpec& rules, const std::string& name) {
    if (name == name_property || name == version_property || name == text_property) return false;
    return rules.is_verbatim || (rules.expressions == Expressions::flowfile && !setup.expression(name).constant());
  };
  const Spec& spec = setup.spec();
  return std::ranges::any_of(spec.properties, [&](const PropertySpec& rules) { return reads(rules, rules.name); }) ||
         std::ranges::any_of(setup.dynamic_names(), [&](const std::string& name) {
           return spec.dynamic_properties && reads(*spec.dynamic_properties, name);
         });
}

}  // namespace

SchemaPtr SchemaRegistry::resolve(const SchemaReference& reference) const {
  if (reference.id || reference.version) {
    throw Error("the schema {} cannot be found: the registry's schemas have no ids or versions", describe(reference));
  }
  return find(reference.name);
}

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
                          {registry_property, by_reference},
                          {"Schema Name", by_name},
                          {"Schema Version", by_name},
                          {"Schema Branch", by_name},
                          {"Schema Text", "schema-text"},
                          {reference_property, "schema-reference"}}},
          {.name = registry_property,
           .summary = "Holds the schema that a name or a reference stands for.",
           .type = PropertyType::service,
           .service = SchemaRegistry::kind},
          text(name_property, "For `schema-name`: the schema's name in the registry.", "${schema.name}"),
          text(version_property, "For `schema-name`, if the registry has versions: which one. Without it, the latest.",
               std::nullopt),
          text(branch_property, "Not supported, as no registry has branches.", std::nullopt),
          text(text_property, "For `schema-text-property`: a schema in Avro's JSON.", "${avro.schema}")};
}

std::vector<PropertySpec> SchemaAccess::reader_properties(std::vector<Choice> own) {
  std::vector<PropertySpec> all = properties(std::move(own));
  all.front().choices.push_back({by_reference, reference_property});
  all.push_back({.name = reference_property,
                 .summary = "For `schema-reference-reader`: tells which schema of the registry a flowfile refers to.",
                 .type = PropertyType::service,
                 .service = SchemaReferenceReader::kind});
  return all;
}

SchemaAccess::SchemaAccess(Setup& setup)
    : strategy_(setup.text(strategy_property)),
      name_(setup.expression(name_property)),
      version_(setup.expression(version_property)),
      text_(setup.expression(text_property)),
      registry_(setup.service<SchemaRegistry>(registry_property)),
      references_(strategy_ == by_reference ? setup.service<SchemaReferenceReader>(reference_property) : nullptr),
      reads_attributes_(finds_by_attributes() || has_other_expressions(setup)) {
  check_registry(setup);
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
  if (!references_ && strategy_ != by_name) return nullptr;
  const SchemaReference reference = references_ ? references_->read(flowfile) : named_reference(flowfile);
  SchemaPtr schema = registry_->resolve(reference);
  if (!schema) throw Error("the registry has no schema {}", describe(reference));
  return schema;
}

SchemaReference SchemaAccess::named_reference(const FlowFile& flowfile) const {
  std::string name = name_.text(flowfile);
  if (name.empty()) throw Error("there is no schema: {} is {}, which is empty", name_property, quote(name_.source()));
  return {.name = std::move(name), .version = parse_version(version_.text(flowfile))};
}

bool SchemaAccess::finds_by_attributes() const {
  if (strategy_ == by_name) return !name_.constant() || !version_.constant();
  if (strategy_ == by_text) return !text_.constant();
  return references_ && header_bytes() == 0;
}

void SchemaAccess::check_registry(Setup& setup) const {
  if (strategy_ != by_reference && setup.has(reference_property)) {
    setup.warn(reference_property, fmt::format("it has no effect unless {} is {}", strategy_property, by_reference));
  }
  if (strategy_ != by_name && strategy_ != by_reference) return;
  if (!registry_) {
    return setup.refuse(registry_property, fmt::format("it is needed to find a schema by {}",
                                                       strategy_ == by_name ? "its name" : "a reference"));
  }
  if (strategy_ == by_reference) {
    if (!references_) setup.refuse(reference_property, fmt::format("it is needed for {}", by_reference));
    if (header_bytes() > 0 && !registry_->has_versions()) {
      setup.refuse(registry_property, "the references are ids, and this registry's schemas have none");
    }
    return;
  }
  if (setup.has(branch_property)) setup.refuse(branch_property, "a registry has no branches: put this in the name");
  if (setup.has(version_property) && !registry_->has_versions()) {
    setup.refuse(version_property, "this registry has one schema for each name: put this in the name");
  }
  try {
    parse_version(version_.constant().value_or(""));
  } catch (const Error& error) {
    setup.refuse(version_property, error.what());
  }
}

}  // namespace sluice::records
