#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sluice/flows/modules/standard/attributes/name_choice_cache.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto list = "Attributes List";
constexpr auto pattern = "Attributes Regular Expression";
constexpr auto destination = "Destination";
constexpr auto include_core = "Include Core Attributes";
constexpr auto null_value = "Null Value";
constexpr auto handling = "JSON Handling Strategy";
constexpr auto pretty_print = "Pretty Print";
constexpr auto to_attribute = "flowfile-attribute";
constexpr auto to_content = "flowfile-content";

constexpr AttributeKey mime_type_key{"mime.type"};
constexpr AttributeKey json_key{"JSONAttributes"};

/// An attribute that goes into the object.
struct Member {
  explicit Member(const std::string& attribute) : name(attribute), key(attribute) {}

  AttributeName name;
  json::JsonKey key;
};

bool looks_like_json(std::string_view text) {
  return (text.starts_with('{') && text.ends_with('}')) || (text.starts_with('[') && text.ends_with(']'));
}

class AttributesToJson final : public Plain {
 public:
  explicit AttributesToJson(Setup& setup)
      : listed_(parse_name_list(setup.text(list))),
        listed_members_(listed_.begin(), listed_.end()),
        takes_all_(trim(setup.text(list)).empty() && !setup.has(pattern)),
        takes_core_(setup.boolean(include_core)),
        writes_null_(setup.boolean(null_value)),
        nests_(setup.text(handling) == "NESTED"),
        replaces_content_(setup.text(destination) == to_content),
        success_(setup.relationship("success")) {
    if (setup.has(pattern)) pattern_ = setup.regex(pattern);
    if (!setup.boolean(pretty_print)) return;
    if (replaces_content_) {
      layout_ = json::JsonLayout::indented;
    } else {
      setup.warn(pretty_print, fmt::format("it has no effect unless {} is {}", destination, to_content));
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    json::JsonWriter json(layout_);
    json.begin_object();
    for (const auto& [name, key] : members_of(flowfile)) {
      json.key(key);
      try {
        write(flowfile.get(name), json);
      } catch (const Error& error) {
        return step.fail(fmt::format("cannot nest the attribute '{}': {}", printable(name.name()), error.what()));
      }
    }
    json.end_object();

    if (replaces_content_) {
      flowfile.set_content(step.store(json.text()));
      flowfile.set(mime_type_key, "application/json");
    } else {
      flowfile.set(json_key, json.text());
    }
    return success_;
  }

 private:
  const std::vector<Member>& members_of(const FlowFile& flowfile) const {
    if (!takes_all_ && !pattern_) return listed_members_;
    return members_.get(flowfile, {}, [&](std::span<const AttributeKey> present) {
      NameSet names = listed_;
      for (const AttributeKey& key : present) {
        if (pattern_ ? pattern_->matches(key.name()) : takes_core_ || !is_core_attribute(key.name()))
          names.emplace(key.name());
      }
      return std::vector<Member>(names.begin(), names.end());
    });
  }

  void write(const AttributeValue& value, json::JsonWriter& json) const {
    AttributeValue::Buffer buffer;
    const std::string_view text = value.text(buffer);
    if (!value && writes_null_) {
      json.literal("null");
    } else if (nests_ && looks_like_json(trim(text))) {
      json.embed(trim(text));
    } else {
      json.string(text);
    }
  }

  NameSet listed_;
  std::vector<Member> listed_members_;
  NameChoiceCache<std::vector<Member>> members_;
  std::optional<Regex> pattern_;
  bool takes_all_;
  bool takes_core_;
  bool writes_null_;
  bool nests_;
  bool replaces_content_;
  json::JsonLayout layout_ = json::JsonLayout::compact;
  Relationship success_;
};

}  // namespace

Spec attributes_to_json_spec() {
  return {
      .type = "AttributesToJSON",
      .summary = "Writes a flowfile's attributes as a JSON object, to its content or to an attribute.",
      .details =
          "It takes the attributes that are listed and those that match; with neither property set, it takes all. Keys "
          "are sorted. Bytes that are not UTF-8 are written as U+FFFD, so the result is always valid JSON.",
      .properties = {{.name = list, .summary = "Names of attributes, with commas between them. Letter case matters."},
                     {.name = pattern,
                      .summary = "Takes each attribute whose whole name matches.",
                      .type = PropertyType::regex,
                      .expressions = Expressions::environment},
                     {.name = destination,
                      .summary = "Whether the JSON goes in the attribute `JSONAttributes` or replaces the content.",
                      .type = PropertyType::choice,
                      .default_value = to_attribute,
                      .choices = {{to_attribute}, {to_content}}},
                     {.name = include_core,
                      .summary = fmt::format("Whether taking all attributes includes `{}`.",
                                             fmt::join(core_attributes, "`, `")),
                      .type = PropertyType::boolean,
                      .default_value = "true"},
                     {.name = null_value,
                      .summary =
                          "Whether a listed attribute that is missing is written as `null` and not as an empty string.",
                      .type = PropertyType::boolean,
                      .default_value = "false"},
                     {.name = handling,
                      .summary = "Whether a value in braces or brackets stays a string, or is nested as the JSON that "
                                 "it holds. Nested numbers keep their digits.",
                      .type = PropertyType::choice,
                      .default_value = "ESCAPED",
                      .choices = {{"ESCAPED", "Escaped"}, {"NESTED", "Nested"}}},
                     {.name = pretty_print,
                      .summary = "Whether JSON that goes to the content is indented.",
                      .type = PropertyType::boolean,
                      .default_value = "false"}},
      .relationships = {{"success", "Flowfiles with their JSON."},
                        {"failure", "Flowfiles with a value that is to be nested and is not valid JSON."}},
      .writes = {{"JSONAttributes", "The JSON, unless it replaces the content."},
                 {"mime.type", "`application/json`, if the JSON replaces the content."}},
      .example = R"({"Attributes List": "filename, fragment.count", "Destination": "flowfile-content"})",
      .create = construct<AttributesToJson>,
      .nifi = {.old_keys = {{"attributes-to-json-regex", "Attributes Regular Expression"}}},
  };
}

}  // namespace sluice::standard_module
