#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/charsets.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto input = "Input Character Set";
constexpr auto output = "Output Character Set";
constexpr auto malformed_input = "Malformed Input";

/// Whether a byte order mark can be carried over: the set has the character, and does not write one of its own.
bool keeps_mark(const codecs::ContentCharset& charset) {
  return charset.bom_bytes == 0 && encode_text(codecs::utf8_bom, charset.name).size() > 1;
}

class ConvertCharacterSet final : public Plain {
 public:
  explicit ConvertCharacterSet(Setup& setup)
      : from_(setup.expression(input)),
        to_(setup.expression(output)),
        malformed_(setup.text(malformed_input) == "fail" ? Transcoder::Malformed::error
                                                         : Transcoder::Malformed::question_mark),
        success_(setup.relationship("success")) {
    for (const char* property : {input, output}) {
      if (setup.expression(property).constant()) read_charset(setup, property);
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const codecs::ContentCharset from = charsets_.get(from_.text(flowfile));
    const codecs::ContentCharset to = charsets_.get(to_.text(flowfile));
    Content content = flowfile.content();
    if (from.is_utf8 && content.part(0, codecs::utf8_bom.size()).text() == codecs::utf8_bom && !keeps_mark(to)) {
      content = content.part(codecs::utf8_bom.size(), content.size());
    }
    std::string piece;
    for (TextSource source(content, from, step, malformed_, &to); !source.at_end(); piece.clear()) {
      source.read(piece);
      step.content().write(piece);
    }
    flowfile.set_content(step.content().finish());
    return success_;
  }

 private:
  Expression from_;
  Expression to_;
  Transcoder::Malformed malformed_;
  CompileCache<codecs::ContentCharset> charsets_;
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
