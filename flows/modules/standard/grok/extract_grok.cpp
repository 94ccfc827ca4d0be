#include <sluice/flows/modules/standard/grok/grok_properties.hpp>
#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice::standard_module {
namespace {

using records::Value;

constexpr auto grok_expression = "Grok Expression";
constexpr auto destination = "Destination";
constexpr auto buffer_size = "Maximum Buffer Size";
constexpr auto named_only = "Named captures only";
constexpr auto keep_empty = "Keep Empty Captures";

constexpr AttributeKey mime_type_key = "mime.type";
constexpr auto failure_suffix = "_grokfailure";
constexpr auto failure_text = "the text is not of the capture's type";

struct Extraction {
  explicit Extraction(Grok compiled) : grok(std::move(compiled)) {
    for (const Grok::Field& field : grok.fields()) attributes.emplace_back("grok." + field.name);
  }

  Grok grok;
  std::vector<AttributeName> attributes;  ///< for each field
};

void write_json(const Value& value, json::JsonWriter& out) {
  if (value.kind() == records::Kind::string) return out.string(value.text());
  if (!value.is_container()) return out.literal(value.is_null() ? "null" : value.text());
  out.begin_array();
  for (const Value& element : value.elements()) write_json(element, out);
  out.end_array();
}

class ExtractGrok final : public Plain {
 public:
  explicit ExtractGrok(Setup& setup)
      : grok_(setup, grok_expression, false,
              [captures = setup.boolean(named_only) ? Grok::Captures::named : Grok::Captures::all](
                  std::string_view expression, const GrokPatterns& patterns) {
                return Extraction(Grok(expression, patterns, captures));
              }),
        charset_(read_charset(setup)),
        limit_(setup.has(buffer_size) ? std::optional(setup.size(buffer_size)) : std::nullopt),
        writes_content_(setup.text(destination) == "flowfile-content"),
        keeps_empty_(setup.boolean(keep_empty)),
        matched_(setup.relationship("matched")),
        unmatched_(setup.relationship("unmatched")) {
    if (grok_.fixed() && grok_.fixed()->attributes.empty())
      setup.warn(grok_expression, "it captures nothing, so no flowfile is matched; name a part, as in %{WORD:verb}");
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return grok_.fixed() ? extract(*grok_.fixed(), flowfile, step)
                         : extract(*grok_.from_files(step.environment()), flowfile, step);
  }

 private:
  Relationship extract(const Extraction& extraction, FlowFile& flowfile, Step& step) const {
    const Pooled<std::string> buffer;
    const codecs::ValidText valid = read_for_search(flowfile, charset_, limit_, buffer_size, step, *buffer);
    Matcher match(extraction.grok.regex(), codecs::without_bom(valid.text), valid.form);
    if (!match.find()) return unmatched_;

    thread_local records::Arena arena;
    arena.clear();
    std::optional<json::JsonWriter> json;
    if (writes_content_) json.emplace().begin_object();
    bool has_captures = false;
    for (std::size_t index = 0; index < extraction.attributes.size(); ++index) {
      const Grok::Field& field = extraction.grok.fields()[index];
      const AttributeName& attribute = extraction.attributes[index];
      bool is_unconverted = false;
      const Value value = field.value(match, keeps_empty_, arena, is_unconverted);
      if (value.is_null() && !keeps_empty_) continue;
      has_captures = true;
      if (json) {
        json->key(field.name);
        write_json(value, *json);
        if (!is_unconverted) continue;
        json->key(field.name + failure_suffix);
        json->string(failure_text);
      } else if (!value.is_null()) {
        flowfile.set(attribute, capture_text(value, arena));
        if (is_unconverted) flowfile.set(attribute.name() + failure_suffix, failure_text);
      }
    }
    if (!has_captures) return unmatched_;
    if (json) {
      json->end_object();
      flowfile.set_content(step.store(json->text()));
      flowfile.set(mime_type_key, "application/json");
    }
    return matched_;
  }

  GrokProperties<Extraction> grok_;
  codecs::ContentCharset charset_;
  std::optional<ByteSize> limit_;
  bool writes_content_;
  bool keeps_empty_;
  Relationship matched_;
  Relationship unmatched_;
};

}  // namespace

Spec extract_grok_spec() {
  return {
      .type = "ExtractGrok",
      .summary = "Copies what a Grok expression captures from the content into attributes, or into JSON content.",
      .details =
          "It takes the first match, anywhere in the content. [Grok](reference/grok.md) has the syntax and the "
          "patterns. For a record from each line of a log, use GrokReader.",
      .properties = {{.name = grok_expression, .summary = "Such as `%{IP:client} %{WORD:verb}`.", .required = true},
                     grok_patterns_spec(Expressions::none),
                     {.name = destination,
                      .summary = "Whether the captures become attributes, or a JSON object that replaces the content.",
                      .type = PropertyType::choice,
                      .default_value = "flowfile-attribute",
                      .choices = {{"flowfile-attribute"}, {"flowfile-content"}}},
                     character_set_spec(),
                     {buffer_size,
                      "If set, only this much of the start of the content is searched. Otherwise all of it is, and "
                      "more than 256 MB makes a dead letter.",
                      PropertyType::size},
                     {named_only,
                      "If false, a pattern with no name of its own is captured too, at any depth: `%{INT}` as `INT`.",
                      PropertyType::boolean, "false"},
                     {keep_empty, "Whether a capture that took no part in the match is null in JSON, or is left out.",
                      PropertyType::boolean, "true"}},
      .relationships = {{"matched", "Flowfiles from which something was captured."},
                        {"unmatched", "The others, unchanged."}},
      .writes = {{"grok.NAME", "The capture of that name. Several of one name are written as `[a, b]`."},
                 {"grok.NAME_grokfailure", "Set if the capture is not of the type that the expression gives it."},
                 {"mime.type", "`application/json`, if the content is replaced."}},
      .example = R"({"Grok Expression": "%{COMBINEDAPACHELOG}", "Named captures only": true})",
      .create = construct<ExtractGrok>,
      .nifi = {.old_keys = {{"Grok Pattern file", grok_patterns_property}},
               .new_keys = {{"Named Captures Only", named_only}},
               .default_limits = {{buffer_size, "1 MB"}}},
  };
}

}  // namespace sluice::standard_module
