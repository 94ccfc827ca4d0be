#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/charsets.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto input = "Input Character Set";
constexpr auto output = "Output Character Set";
constexpr auto malformed_input = "Malformed Input";

struct Charset : codecs::ContentCharset {
  explicit Charset(std::string_view charset)
      : ContentCharset(charset), keeps_mark(bom_bytes == 0 && encode_text(codecs::utf8_bom, name).size() > 1) {}

  /// Whether a byte order mark can be carried over: the set has the character, and does not write one of its own.
  bool keeps_mark;
};

/// A property that names a character set.
class CharsetProperty {
 public:
  CharsetProperty(Setup& setup, const char* property) : name_(setup.expression(property)) {
    if (name_.constant()) fixed_.emplace(read_charset(setup, property).name);
  }

  /// The result may be in `room`.
  const Charset& get(const FlowFile& flowfile, std::optional<Charset>& room) const {
    return fixed_ ? *fixed_ : room.emplace(known_.get(name_.text(flowfile)));
  }

 private:
  Expression name_;
  std::optional<Charset> fixed_;
  CompileCache<Charset> known_;
};

class ConvertCharacterSet final : public Plain {
 public:
  explicit ConvertCharacterSet(Setup& setup)
      : from_(setup, input),
        to_(setup, output),
        malformed_(setup.text(malformed_input) == "fail" ? Transcoder::Malformed::error
                                                         : Transcoder::Malformed::question_mark),
        success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    std::optional<Charset> from_room;
    std::optional<Charset> to_room;
    const Charset& from = from_.get(flowfile, from_room);
    const Charset& to = to_.get(flowfile, to_room);
    TextSource source(flowfile, from, step, malformed_, &to);
    std::string start;
    if (from.is_utf8 && !to.keeps_mark &&
        read_start(flowfile, codecs::utf8_bom.size(), step, start) == codecs::utf8_bom) {
      source.skip(codecs::utf8_bom.size());
    }
    while (!source.at_end()) step.content().write(source.read());
    flowfile.set_content(step.content().finish());
    return success_;
  }

 private:
  CharsetProperty from_;
  CharsetProperty to_;
  Transcoder::Malformed malformed_;
  Relationship success_;
};

}  // namespace

Spec convert_character_set_spec() {
  return {
      .type = "ConvertCharacterSet",
      .summary = "Converts the content from one character set to another.",
      .details = "A character that the output set lacks is written as `?`.",
      .properties = {{.name = input,
                      .summary = "The set that the content is in.",
                      .required = true,
                      .expressions = Expressions::flowfile},
                     {.name = output,
                      .summary = "The set to convert it to.",
                      .required = true,
                      .expressions = Expressions::flowfile},
                     {.name = malformed_input,
                      .summary = "For bytes that are not valid in the input set, or an end within a character: `fail` "
                                 "makes the flowfile a dead letter, and `replace` writes `?` as NiFi does.",
                      .type = PropertyType::choice,
                      .default_value = "fail",
                      .choices = {{"fail"}, {"replace"}}}},
      .relationships = {{"success", "The flowfile, with its new content."}},
      .example = R"({"Input Character Set": "windows-1252", "Output Character Set": "UTF-8"})",
      .create = construct<ConvertCharacterSet>,
  };
}

}  // namespace sluice::standard_module
