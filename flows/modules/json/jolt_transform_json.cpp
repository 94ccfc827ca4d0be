#include <sluice/flows/modules/json/jolt_properties.hpp>
#include <sluice/flows/modules/json/json_properties.hpp>
#include <sluice/flows/modules/json/small_content.hpp>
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
      const Jolt& jolt = jolt_.transformation(flowfile, step.environment());
      attribute_ ? transform_attribute(jolt, flowfile) : transform_content(jolt, flowfile, step);
      return success_;
    });
  }

 private:
  static void transform(const Jolt& jolt, json::Value document, json::JsonWriter& writer) {
    json::Value result = jolt.apply(std::move(document));
    json::write(result, writer);
    json::recycle(result);
  }

  void transform_attribute(const Jolt& jolt, FlowFile& flowfile) const {
    const AttributeValue value = flowfile.get(*attribute_);
    AttributeValue::Buffer buffer;
    json::JsonWriter writer(layout_);
    transform(jolt, json::Reader(value.text(buffer), {.max_string = max_string_}).read_document(jolt.input()), writer);
    writes_ascii_ ? flowfile.set(*attribute_, json::escape_to_ascii(writer.text()))
                  : flowfile.set(*attribute_, writer.text());
  }

  void transform_content(const Jolt& jolt, FlowFile& flowfile, Step& step) const {
    ContentWriter& out = step.content();
    json::JsonWriter writer(layout_, [&](std::string_view text) {
      writes_ascii_ ? out.write(json::escape_to_ascii(text)) : out.write(text);
    });
    if (reads_lines_) {
      for (json::Reader reader = content_reader(flowfile, step, max_string_); reader.next(); writer.separate("\n")) {
        transform(jolt, reader.read(jolt.input()), writer);
      }
    } else if (const json::Token* document = scan_content(flowfile, step, max_string_)) {
      transform(jolt, json::build_tree(*document, jolt.input()), writer);
    } else {
      transform(jolt, content_reader(flowfile, step, max_string_).read_document(jolt.input()), writer);
    }
    writer.flush();
    flowfile.set_content(out.finish());
    flowfile.set(mime_type_, reads_lines_ ? "application/jsonl" : "application/json");
  }

  JoltProperties jolt_;
  std::optional<AttributeName> attribute_;
  AttributeName mime_type_{"mime.type"};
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
      .nifi = {.old_keys = {{"jolt-spec", "Jolt Specification"}}, .predecessors = {{.type = "TransformJSON"}}},
  };
}

}  // namespace sluice::json_module
