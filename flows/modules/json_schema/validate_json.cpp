#include <optional>

#include <sluice/flows/modules/json_schema/json_schema.hpp>
#include <sluice/flows/sdk/failure_route.hpp>
#include <sluice/flows/sdk/named_file.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_schema_module {
namespace {

constexpr auto access_strategy = "Schema Access Strategy";
constexpr auto by_name = "SCHEMA_NAME_PROPERTY";
constexpr auto by_content = "SCHEMA_CONTENT_PROPERTY";
constexpr auto schema_name = "Schema Name";
constexpr auto registry = "JSON Schema Registry";
constexpr auto schema = "JSON Schema";
constexpr auto input_format = "Input Format";
constexpr auto as_lines = "JSON_LINES";
constexpr auto max_string = "Max String Length";

constexpr AttributeKey errors_attribute("json.validation.errors");

bool is_schema_text(std::string_view value) {
  value = trim(value);
  return value.starts_with('{') || value.starts_with("/*") || value.starts_with("// ") || value == "true" ||
         value == "false";
}

class ValidateJson final : public Plain {
 public:
  explicit ValidateJson(Setup& setup)
      : name_(setup.expression(schema_name)),
        draft_(draft_of(setup)),
        reads_lines_(setup.text(input_format) == as_lines),
        max_string_(setup.size(max_string)),
        valid_(setup.relationship("valid")),
        invalid_(setup.relationship("invalid")) {
    const char* const source = setup.text(access_strategy) == by_name ? registry : schema;
    if (const char* const unused = setup.text(access_strategy) == by_name ? schema : registry; setup.has(unused)) {
      setup.warn(unused, fmt::format("it has no effect with this {}", access_strategy));
    }
    try {
      if (!setup.has(source)) throw Error("it is required with this {}", access_strategy);
      if (setup.text(access_strategy) == by_name) {
        registry_ = setup.service<JsonSchemaRegistry>(registry);
      } else if (is_schema_text(setup.text(schema))) {
        fixed_.emplace(setup.text(schema), draft_);
      } else {
        path_ = named_path(setup.text(schema));
      }
    } catch (const Error& error) {
      setup.refuse(source, error.what());
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      const JsonSchema& rules = schema_for(flowfile, step);
      json::Reader reader = reader_of(flowfile, step);
      std::string faults;
      if (!reads_lines_) {
        faults = flowfile.size() == 0 ? "[$: the content is empty]" : rules.find_faults(reader.read_document());
      }
      while (reads_lines_ && faults.empty() && reader.next()) {
        faults = rules.find_faults(reader.read());
        if (!faults.empty()) faults = fmt::format("at {}: {}", reader.location_of(reader.extent().offset), faults);
      }
      if (faults.empty()) return valid_;
      flowfile.set(errors_attribute, faults);
      return invalid_;
    });
  }

 private:
  const JsonSchema& schema_for(const FlowFile& flowfile, Step& step) const {
    if (fixed_) return *fixed_;
    if (registry_) return registry_->find(name_.text(flowfile));
    return from_file_.get(schema,
                          [&] { return JsonSchema(read_named_file(step.environment().files(), path_), draft_); });
  }

  json::Reader reader_of(const FlowFile& flowfile, Step& step) const {
    const json::ReadOptions options{max_string_, !reads_lines_, step.stop_token()};
    if (flowfile.size() <= json::TokenList::max_bytes) {
      const std::string_view text = step.read(flowfile);
      if (!json::is_wide(text)) return json::Reader(text, options);
    }
    return json::Reader(flowfile.content(), options);
  }

  std::optional<JsonSchema> fixed_;
  std::string path_;
  LoadedOnce<JsonSchema> from_file_;
  std::shared_ptr<JsonSchemaRegistry> registry_;
  Expression name_;
  Draft draft_;
  bool reads_lines_;
  ByteSize max_string_;
  Relationship valid_;
  Relationship invalid_;
};

}  // namespace

Spec validate_json_spec() {
  return {
      .type = "ValidateJson",
      .summary = "Routes JSON by whether it is valid against a JSON Schema.",
      .details =
          "A schema is refused if it has a keyword that would not be checked:\n\n"
          "- `unevaluatedProperties`, `unevaluatedItems`, `$dynamicRef` and `$recursiveRef`\n"
          "- a `$ref` to another document, since none is read or fetched\n"
          "- a keyword of a later draft than its own\n"
          "- in draft 7, `contentEncoding` and `contentMediaType`\n"
          "- up to draft 7, the formats `duration`, `idn-email`, `idn-hostname`, `iri`, `iri-reference`, `regex` and "
          "`uri-template`\n\n"
          "As the drafts define it, `format` is only a note from 2019-09 on, so is a name that is no keyword, and up "
          "to "
          "draft 7 the keywords beside a `$ref` have no effect. Numbers are compared exactly.\n\n"
          "A document is held in memory, and may nest 200 deep. JSON Lines are streamed. A schema's file is read once, "
          "for the first flowfile. While it is missing or wrong, flowfiles wait in their queue.",
      .properties =
          {{.name = access_strategy,
            .summary = "Whether the schema is in JSON Schema, or is found by its name in a registry.",
            .type = PropertyType::choice,
            .default_value = by_content,
            .choices = {{by_name, "Schema Name Property"}, {by_content, "JSON Schema Property"}},
            .dependents = {{schema_name, by_name, true}, {registry, by_name, true}, {schema, by_content, true}}},
           {.name = schema_name,
            .summary = "The schema's name in the registry.",
            .default_value = "${schema.name}",
            .expressions = Expressions::flowfile},
           {.name = registry,
            .summary = "The service that holds the schemas.",
            .type = PropertyType::service,
            .service = JsonSchemaRegistry::kind},
           {.name = schema, .summary = "The schema, or the path of a file that holds it."},
           draft_property_rules(),
           {.name = input_format,
            .summary = "Whether the content is one document, or one on each line, which must all be valid.",
            .type = PropertyType::choice,
            .default_value = "FLOW_FILE",
            .choices = {{"FLOW_FILE", "FlowFile"}, {as_lines, "JSON Lines"}}},
           {.name = max_string,
            .summary = "A document fails if one of its strings has more characters than this.",
            .type = PropertyType::size,
            .default_value = "20 MB"}},
      .relationships = {{"valid", "Flowfiles that pass."},
                        {"invalid", "JSON that does not pass, and an empty document."},
                        {"failure", "Flowfiles that are not JSON, or whose schema is not in the registry."}},
      .writes = {{"json.validation.errors", "On `invalid`: the first 10 faults, each with its path."}},
      .example = R"({"JSON Schema": "{\"type\": \"object\", \"required\": [\"id\"]}"})",
      .create = construct<ValidateJson>,
      .nifi = {.old_keys = {{"Schema Version", draft_property}}},
  };
}

}  // namespace sluice::json_schema_module
