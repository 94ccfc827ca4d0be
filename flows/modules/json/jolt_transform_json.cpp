#include <sluice/flows/modules/json/jolt_properties.hpp>
#include <sluice/flows/modules/json/json_properties.hpp>
#include <sluice/flows/sdk/failure_route.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_module {
namespace {

constexpr auto source = "JSON Source";
constexpr auto from_content = "FLOW_FILE";
constexpr auto from_attribute = "ATTRIBUTE";
constexpr auto from_lines = "JSON_LINES";
constexpr auto source_attribute = "JSON Source Attribute";
constexpr auto pretty_print = "Pretty Print";
constexpr auto escapes = "Retain Unicode Escape Sequences";

class JoltTransformJson final : public Plain {
 public:
  explicit JoltTransformJson(Setup& setup)
      : jolt_(setup),
        reads_lines_(setup.text(source) == from_lines),
        writes_ascii_(setup.boolean(escapes)),
        layout_(setup.boolean(pretty_print) && !reads_lines_ ? json::JsonLayout::indented : json::JsonLayout::compact),
        max_string_(max_string_of(setup)),
        success_(setup.relationship("success")) {
    if (reads_lines_ && setup.boolean(pretty_print)) {
      setup.warn(pretty_print, fmt::format("it has no effect when {} is {}", source, from_lines));
    }
    if (setup.text(source) != from_attribute) {
      if (setup.has(source_attribute))
        setup.warn(source_attribute, fmt::format("it has no effect unless {} is ATTRIBUTE", source));
    } else if (setup.has(source_attribute)) {
      attribute_.emplace(setup.text(source_attribute));
    } else {
      setup.refuse(source_attribute, fmt::format("it is required when {} is ATTRIBUTE", source));
    }
  }

  void check(Environment& environment) const override { jolt_.check(environment); }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      const Jolt jolt = jolt_.transformation(flowfile, step.environment());
      const json::ReadOptions options{.max_string = max_string_, .stop = step.stop_token()};
      if (attribute_) {
        const json::Value result = jolt.apply(json::parse(flowfile.get(*attribute_).text(), options));
        const std::string text = json::serialize(result, layout_);
        flowfile.set(*attribute_, writes_ascii_ ? json::escape_to_ascii(text) : text);
        return success_;
      }
      json::JsonWriter writer(layout_, [&](std::string_view text) {
        writes_ascii_ ? step.content().write(json::escape_to_ascii(text)) : step.content().write(text);
      });
      if (reads_lines_) {
        for (json::Reader reader(flowfile.content(), options); reader.next(); writer.separate("\n")) {
          json::write(jolt.apply(reader.read()), writer);
        }
      } else {
        json::write(jolt.apply(json::parse(flowfile.content(), options)), writer);
      }
      writer.flush();
      flowfile.set_content(step.content().finish());
      flowfile.set("mime.type", reads_lines_ ? "application/jsonl" : "application/json");
      return success_;
    });
  }

 private:
  JoltProperties jolt_;
  std::optional<AttributeName> attribute_;
  bool reads_lines_;
  bool writes_ascii_;
  json::JsonLayout layout_;
  ByteSize max_string_;
  Relationship success_;
};

}  // namespace

Spec jolt_transform_json_spec() {
  return {
      .type = "JoltTransformJSON",
      .summary = "Reshapes a JSON document by a [Jolt](reference/jolt.md) spec.",
      .details =
          "The document is held in memory. A spec in a file is read when it is first needed, and again only after it "
          "has left the cache. Transformations written in Java cannot run here.",
      .properties = JoltProperties::specs(
          {{.name = source,
            .summary = "Whether the document is the content, an attribute, or each line of the content. The result "
                       "takes its place.",
            .type = PropertyType::choice,
            .default_value = from_content,
            .choices = {{from_content, "FlowFile"}, {from_attribute}, {from_lines}}},
           {.name = source_attribute, .summary = "The name of that attribute."},
           {.name = pretty_print,
            .summary = "Whether to indent the result.",
            .type = PropertyType::boolean,
            .default_value = "false"},
           max_string_property(),
           {.name = escapes,
            .summary = "Whether characters beyond ASCII are written as escapes, such as `\\u00E9`.",
            .type = PropertyType::boolean,
            .default_value = "false"}}),
      .relationships = {{"success", "Flowfiles with the result."},
                        {"failure",
                         "Flowfiles that are not one JSON document or JSON lines, or for which the spec fails."}},
      .writes = {{"mime.type", "`application/json` when the result is the content, or `application/jsonl` for lines."}},
      .example = R"({"Jolt Transform": "Shift", "Jolt Specification": "{\"id\": \"order.id\", \"*\": \"rest.&\"}"})",
      .create = construct<JoltTransformJson>,
      .nifi = {.old_keys = {{"jolt-spec", "Jolt Specification"}}},
  };
}

}  // namespace sluice::json_module
