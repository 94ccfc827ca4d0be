#include <sluice/flows/modules/json/flattening.hpp>
#include <sluice/flows/modules/json/small_content.hpp>
#include <sluice/flows/sdk/failure_route.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {
namespace {

constexpr auto separator = "Separator";
constexpr auto mode = "Flatten Mode";
constexpr auto ignore_reserved = "Ignore Reserved Characters";
constexpr auto return_type = "Return Type";
constexpr auto character_set = "Character Set";
constexpr auto pretty_print = "Pretty Print JSON";

constexpr auto normal = "normal";
constexpr auto keep_arrays = "keep arrays";
constexpr auto dot_notation = "dot notation";

/// For content that is not UTF-8, which is converted in memory.
constexpr ByteSize max_converted_size = mebibytes(256);

FlatNames::Arrays arrays_for(std::string_view name) {
  using enum FlatNames::Arrays;
  if (name == normal) return bracketed;
  if (name == keep_arrays) return kept;
  return name == dot_notation ? separated : kept_if_scalars;
}

bool is_separator(std::string_view text) { return utf16_length(text) == 1 && text != "\""; }

/// JSON with slashes and all that is not ASCII escaped, as NiFi writes it here. Every character set can hold that.
std::string in_ascii(std::string_view text) { return json::escape_to_ascii(text, true); }

bool is_as_in_ascii(std::string_view text) { return is_ascii(text) && text.find('/') == std::string_view::npos; }

class FlattenJson final : public Plain {
 public:
  explicit FlattenJson(Setup& setup)
      : separator_(setup.expression(separator)),
        names_{.arrays = arrays_for(setup.text(mode)), .ignores_reserved = setup.boolean(ignore_reserved)},
        flattens_(setup.text(return_type) == "flatten"),
        charset_(setup.text(character_set)),
        layout_(setup.boolean(pretty_print) ? json::JsonLayout::indented : json::JsonLayout::compact),
        success_(setup.relationship("success")) {
    if (!is_separator(separator_.constant().value_or("."))) {
      setup.refuse(separator, "it must be one character, and not a double quote");
    }
    try {
      is_utf8_ = encode_text("é€", charset_) == "é€";
    } catch (const Error& error) {
      setup.refuse(character_set, error.what());
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      FlatNames names = names_;
      names.separator = separator_.text(flowfile);
      if (!is_separator(names.separator) || names.separator.find_first_of("[] \t\r\n") != std::string::npos) {
        throw Error("{}: it must be one character, and not a double quote, a bracket or white space", separator);
      }
      flowfile.set_content(is_utf8_ ? stream(flowfile, names, step) : convert(flowfile.content(), names, step));
      return success_;
    });
  }

 private:
  void rewrite(json::Reader reader, const FlatNames& names, json::JsonWriter& writer) const {
    reader.begin_document();
    (flattens_ ? flatten : unflatten)(reader, names, writer);
    reader.end_document();
    writer.flush();
  }

  Content stream(const FlowFile& flowfile, const FlatNames& names, Step& step) const {
    json::JsonWriter writer(layout_, [&](std::string_view text) {
      flattens_ && !is_as_in_ascii(text) ? step.content().write(in_ascii(text)) : step.content().write(text);
    });
    rewrite(content_reader(flowfile, step), names, writer);
    return step.content().finish();
  }

  Content convert(const Content& content, const FlatNames& names, Step& step) const {
    if (content.size() > max_converted_size.bytes) {
      throw Error("content of more than {} must be UTF-8: use ConvertCharacterSet first", to_text(max_converted_size));
    }
    const std::string text = decode_text(content.text(), charset_);
    json::JsonWriter writer(layout_);
    rewrite(json::Reader(text), names, writer);
    return step.store(encode_text(in_ascii(writer.text()), charset_));
  }

  Expression separator_;
  FlatNames names_;
  bool flattens_;
  std::string charset_;
  bool is_utf8_ = true;
  json::JsonLayout layout_;
  Relationship success_;
};

}  // namespace

Spec flatten_json_spec() {
  return {
      .type = "FlattenJson",
      .summary = "Turns nested JSON into one object whose names are the paths of its values, or back again.",
      .details =
          "`{\"a\": {\"b\": 1}}` becomes `{\"a.b\": 1}`. Empty objects and arrays stay as values. Flattening streams "
          "UTF-8 of any size, and a flat name may take up to 64 KB. Unflattening holds one object at a time in memory, "
          "and fails if two names lead to the same place.",
      .properties =
          {{.name = separator,
            .summary = "The character between the names of two levels.",
            .default_value = ".",
            .expressions = Expressions::flowfile},
           {.name = mode,
            .summary = "How arrays are written: as `a[0]` (`normal`), as `a.0` (`dot notation`), or left as arrays, "
                       "either all of them or those with only scalars.",
            .type = PropertyType::choice,
            .default_value = keep_arrays,
            .choices = {{normal}, {keep_arrays}, {dot_notation}, {"keep primitive arrays"}}},
           {.name = ignore_reserved,
            .summary = "Whether a name with the separator or a bracket in it stays as it is. If not, it is written as "
                       "`[\"a.b\"]`, or in `dot notation` fails.",
            .type = PropertyType::boolean,
            .default_value = "false"},
           {.name = return_type,
            .summary = "Which way to convert.",
            .type = PropertyType::choice,
            .default_value = "flatten",
            .choices = {{"flatten"}, {"unflatten"}}},
           {.name = character_set, .summary = "The encoding of the input and the output.", .default_value = "UTF-8"},
           {.name = pretty_print,
            .summary = "Whether to indent the output.",
            .type = PropertyType::boolean,
            .default_value = "false"}},
      .relationships = {{"success", "Flowfiles with their new content."},
                        {"failure", "Flowfiles that are not JSON, or whose names cannot be converted."}},
      .example = R"({"Separator": "_", "Flatten Mode": "normal"})",
      .create = construct<FlattenJson>,
      .nifi = {.old_keys = {{"flatten-json-character-set", "Character Set"},
                            {"flatten-json-pretty-print-json", "Pretty Print JSON"},
                            {"flatten-json-return-type", "Return Type"},
                            {"flatten-json-separator", "Separator"}}},
  };
}

}  // namespace sluice::json_module
