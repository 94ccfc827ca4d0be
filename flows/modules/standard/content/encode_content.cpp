#include <algorithm>

#include <sluice/flows/sdk/codec_job.hpp>
#include <sluice/flows/sdk/codecs.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto line_length = "Encoded Line Length";

codecs::Radix radix_named(std::string_view name) {
  if (name == "hex") return codecs::Radix::hex;
  return name == "base32" ? codecs::Radix::base32 : codecs::Radix::base64;
}

class EncodeContent final : public Resumable {
 public:
  explicit EncodeContent(Setup& setup)
      : encodes_(setup.text("Mode") == "Encode"),
        radix_(radix_named(setup.text("Encoding"))),
        has_lines_(setup.text("Line Output Mode") == "MULTIPLE_LINES" && radix_ != codecs::Radix::hex),
        line_length_(setup.expression(line_length)),
        success_(setup.relationship("success")) {}

  std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view /*position*/, Step& /*step*/) const override {
    return std::make_unique<CodecJob>(
        encodes_ ? codecs::radix_encoder(radix_, length_for(flowfile)) : codecs::radix_decoder(radix_),
        [this](FlowFile& done, const Content& output, Step&) {
          done.set_content(output);
          return success_;
        });
  }

 private:
  std::size_t length_for(const FlowFile& flowfile) const {
    if (!has_lines_) return 0;
    const std::string text = line_length_.text(flowfile);
    const std::optional<std::int64_t> length = parse_integer(trim(text));
    if (!length) throw Error("{} is {}, and must be a whole number", line_length, quote(text));
    return static_cast<std::size_t>(std::max<std::int64_t>(*length, 0));
  }

  bool encodes_;
  codecs::Radix radix_;
  bool has_lines_;
  Expression line_length_;
  Relationship success_;
};

}  // namespace

Spec encode_content_spec() {
  return {
      .type = "EncodeContent",
      .summary = "Turns the content into Base64, Base32 or hexadecimal text, or back.",
      .details =
          "Decoding skips white space and a byte order mark, needs no padding at the end, and takes Base64's digits "
          "for URLs too.",
      .properties = {{.name = "Mode",
                      .summary = "Whether to compress or to decompress.",
                      .type = PropertyType::choice,
                      .default_value = "Encode",
                      .choices = {{"Encode"}, {"Decode"}}},
                     {.name = "Encoding",
                      .summary = "The encoding.",
                      .type = PropertyType::choice,
                      .default_value = "base64",
                      .choices = {{"base64"}, {"base32"}, {"hex", "Hexadecimal"}}},
                     {.name = "Line Output Mode",
                      .summary = "Whether Base64 and Base32 are written in lines, each with a newline at its end.",
                      .type = PropertyType::choice,
                      .default_value = "SINGLE_LINE",
                      .choices = {{"SINGLE_LINE", "Single Line"}, {"MULTIPLE_LINES", "Multiple Lines"}}},
                     {.name = line_length,
                      .summary = "The length of those lines, rounded down to a multiple of 4, or of 8 for Base32.",
                      .type = PropertyType::integer,
                      .default_value = "76",
                      .expressions = Expressions::flowfile,
                      .minimum = 1}},
      .relationships = {{"success", "The flowfile, with its new content."},
                        {"failure", "The flowfile, unchanged, if its content cannot be decoded."}},
      .example = R"({"Mode": "Decode", "Encoding": "hex"})",
      .create = construct<EncodeContent>,
      .nifi = {.predecessors = {{.type = "Base64EncodeContent", .defaults = {{"Line Output Mode", "MULTIPLE_LINES"}}}}},
  };
}

}  // namespace sluice::standard_module
