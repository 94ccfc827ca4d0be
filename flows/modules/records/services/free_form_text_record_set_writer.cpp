#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto text_property = "Text";

const ValueFormats& plain_formats() {
  static const ValueFormats formats{time::DatePattern("yyyy-MM-dd"), time::DatePattern("HH:mm:ss"),
                                    time::DatePattern("yyyy-MM-dd HH:mm:ss")};
  return formats;
}

void append_plain(const Value& value, std::string& out) {
  if (value.kind() == Kind::array) {
    out += '[';
    for (const Value& element : value.elements()) {
      if (&element != value.elements().data()) out += ", ";
      append_plain(element, out);
    }
    out += ']';
    return;
  }
  std::string buffer;
  out += value.is_null() ? "null" : records::to_text(value, plain_formats(), buffer);
  if (value.instant().nanos == 0) return;
  out += fmt::format(".{:09}", value.instant().nanos);
  while (out.ends_with("000")) out.resize(out.size() - 3);
}

class TemplatePrinter final : public RecordPrinter {
 public:
  TemplatePrinter(const Schema& schema, FlowFile flowfile, const Expression& text,
                  const codecs::ContentCharset& charset)
      : schema_(schema), flowfile_(std::move(flowfile)), text_(text), charset_(charset) {
    if (!charset.is_utf8) encoder_.emplace("UTF-8", charset.name);
  }

  void print(const Record& record, std::string& out) override {
    schema_.align(record.fields, values_);
    texts_.resize(values_.size());
    variables_.clear();
    for (std::size_t index = 0; index < values_.size(); ++index) {
      if (values_[index] == nullptr || values_[index]->is_null()) continue;
      texts_[index].clear();
      append_plain(*values_[index], texts_[index]);
      variables_.push_back({schema_.fields()[index].name, texts_[index]});
    }
    Scope scope(flowfile_);
    scope.variables = variables_;
    const std::string line = text_.text(scope) + '\n';
    if (!encoder_) return void(out += line);
    if (decode_text(encode_text(line, charset_.name), charset_.name) != line) {
      throw Error("{} has a character that {} lacks", quote(line), charset_.name);
    }
    encoder_->convert(line, false, out);
  }

  std::string mime_type() const override { return "text/plain"; }

 private:
  const Schema& schema_;
  FlowFile flowfile_;
  const Expression& text_;
  const codecs::ContentCharset& charset_;
  std::optional<Transcoder> encoder_;
  std::vector<const Value*> values_;
  std::vector<std::string> texts_;
  std::vector<Variable> variables_;
};

class FreeFormTextRecordSetWriter final : public RecordWriter {
 public:
  explicit FreeFormTextRecordSetWriter(Setup& setup)
      : RecordWriter(setup), text_(setup.expression(text_property)), charset_(read_charset(setup)) {}

 private:
  std::unique_ptr<RecordPrinter> printer(const FlowFile& flowfile, const SchemaPtr& schema) const override {
    return std::make_unique<TemplatePrinter>(*schema, flowfile, text_, charset_);
  }

  Expression text_;
  codecs::ContentCharset charset_;
};

}  // namespace

Spec free_form_text_record_set_writer_spec() {
  return {
      .type = "FreeFormTextRecordSetWriter",
      .summary = "Writes a line of text for each record.",
      .details = "See [Record formats](reference/record-formats.md#free-text).",
      .properties = {{.name = text_property,
                      .summary = "The line. `${name}` is the record's field or, if that is null, the attribute.",
                      .required = true,
                      .expressions = Expressions::flowfile},
                     character_set_spec()},
      .example = R"({"Text": "${id}: ${city:toUpper()}"})",
      .provides = RecordWriter::kind,
      .create_service = construct_service<FreeFormTextRecordSetWriter>,
  };
}

}  // namespace sluice::records_module
