#include <algorithm>
#include <array>

#include <sluice/flows/modules/json/json_printer.hpp>
#include <sluice/flows/sdk/codecs.hpp>

namespace sluice::json_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto pretty_print = "Pretty Print JSON";
constexpr auto suppress_nulls = "Suppress Null Values";
constexpr auto allow_exponents = "Allow Scientific Notation";
constexpr auto output_grouping = "Output Grouping";
constexpr auto whole_lines = "output-lines";
constexpr auto input_handling = "Serialized JSON Input Handling";
constexpr auto timestamp_representation = "Timestamp Representation";
constexpr auto compression_format = "Compression Format";
constexpr auto compression_level = "Compression Level";

struct Compression {
  std::string_view name;
  std::string_view mime_type;
  std::unique_ptr<codecs::Codec> (*make_compressor)(int level);
};

constexpr auto compressions =
    std::to_array<Compression>({{"gzip", "application/gzip", codecs::gzip_compressor},
                                {"bzip2", "application/x-bzip2", codecs::bzip2_compressor},
                                {"xz-lzma2", "application/x-xz", codecs::xz_compressor},
                                {"snappy", "application/x-snappy", codecs::snappy_java_compressor},
                                {"snappy framed", "application/x-snappy-framed", codecs::snappy_framed_compressor},
                                {"zstd", "application/zstd", codecs::zstd_compressor}});

/// A compressor takes much memory, so it is created only when there is a block to compress.
class CompressingPrinter final : public RecordPrinter {
 public:
  CompressingPrinter(std::unique_ptr<RecordPrinter> inner, const Compression& compression, int level)
      : inner_(std::move(inner)), compression_(compression), level_(level) {}

  void expect_single_record() override { inner_->expect_single_record(); }
  void keep_own_fields() override { inner_->keep_own_fields(); }
  void begin(std::string& /*out*/) override { inner_->begin(plain_); }

  void print(const Record& record, std::string& out) override {
    inner_->print(record, plain_);
    if (plain_.size() >= kibibytes(64).bytes) pack(false, out);
  }

  void end(std::string& out) override {
    inner_->end(plain_);
    pack(true, out);
    codec_.reset();
  }

  std::string mime_type() const override { return std::string(compression_.mime_type); }

 private:
  void pack(bool is_last, std::string& out) {
    if (!codec_) codec_ = compression_.make_compressor(level_);
    const codecs::Codec::Emit emit = [&](std::string_view bytes) { out += bytes; };
    std::string_view input = plain_;
    for (bool is_done = false; is_last ? !is_done : !input.empty();) is_done = codec_->convert(input, is_last, emit);
    plain_.clear();
  }

  std::unique_ptr<RecordPrinter> inner_;
  const Compression& compression_;
  int level_;
  std::unique_ptr<codecs::Codec> codec_;
  std::string plain_;
};

class JsonRecordSetWriter final : public RecordWriter {
 public:
  explicit JsonRecordSetWriter(Setup& setup)
      : RecordWriter(setup),
        compression_(std::ranges::find(compressions, setup.text(compression_format), &Compression::name)),
        level_(std::stoi(setup.text(compression_level))) {
    style_.is_array = setup.text(output_grouping) == "output-array";
    style_.ends_last_line = setup.text(output_grouping) == whole_lines;
    style_.keeps_verbatim = setup.text(input_handling) == "ENABLED";
    const std::string timestamps = setup.text(timestamp_representation);
    if (timestamps == "EPOCH_MILLISECONDS") style_.timestamps = JsonStyle::Timestamps::milliseconds;
    if (timestamps == "EPOCH_SECONDS") style_.timestamps = JsonStyle::Timestamps::seconds;
    if (timestamps == "FORMATTED_STRING" && !formats().timestamp) {
      setup.refuse(timestamp_representation, "a formatted string needs a Timestamp Format");
    }
    if (writes_references() && compression_ != compressions.end()) {
      setup.refuse(compression_format, "content with a schema reference cannot be compressed: use CompressContent");
    }
    style_.expands_exponents = setup.has(allow_exponents) && !setup.boolean(allow_exponents);
    if (setup.text(suppress_nulls) == "always-suppress") style_.nulls = JsonStyle::Nulls::left_out;
    if (setup.text(suppress_nulls) == "suppress-missing") style_.nulls = JsonStyle::Nulls::missing_left_out;
    if (!setup.boolean(pretty_print)) return;
    style_.layout = json::JsonLayout::indented;
    if (!style_.is_array) setup.refuse(pretty_print, "an object cannot be indented and on one line too");
  }

 private:
  std::unique_ptr<RecordPrinter> printer(const FlowFile& /*flowfile*/, const SchemaPtr& schema) const override {
    std::unique_ptr<RecordPrinter> plain = json_printer(*schema, style_, formats());
    if (compression_ == compressions.end()) return plain;
    return std::make_unique<CompressingPrinter>(std::move(plain), *compression_, level_);
  }

  JsonStyle style_;
  const Compression* compression_;
  int level_;
};

}  // namespace

Spec json_record_set_writer_spec() {
  const auto choice = [](const char* name, const char* summary, const char* preset, std::vector<Choice> choices) {
    return PropertySpec{name, summary, PropertyType::choice, preset, false, Expressions::none, std::move(choices)};
  };
  std::vector<Choice> formats{{"none"}};
  for (const Compression& compression : compressions) formats.push_back({std::string(compression.name)});
  Spec spec{
      .type = "JsonRecordSetWriter",
      .summary = "Writes records as a JSON array, or as JSON lines.",
      .details = "See [Record formats](reference/record-formats.md#json).",
      .properties = RecordWriter::properties(),
      .example = R"({"Output Grouping": "output-lines"})",
      .provides = RecordWriter::kind,
      .create_service = construct_service<JsonRecordSetWriter>,
      .nifi = {.old_keys = {{"suppress-nulls", "Suppress Null Values"}},
               .defaults = {{"Schema Access Strategy", "schema-name", NifiVersion{1, 4}}}},
  };
  spec.properties.insert(
      spec.properties.end(),
      {choice(output_grouping,
              "One array, or a line for each record. `output-lines` ends every line, so its files can be joined and "
              "appended to. `output-oneline` is NiFi's form, with no line break after the last record.",
              "output-array",
              {{"output-array", "Array"}, {whole_lines, "JSON Lines"}, {"output-oneline", "One Line Per Object"}}),
       choice(input_handling,
              "`ENABLED` lets a record that comes from JSON unchanged, and has no null, keep just its own fields.",
              "ENABLED", {{"ENABLED", "Enabled"}, {"DISABLED", "Disabled"}}),
       choice(timestamp_representation,
              "`AUTO` goes by `Timestamp Format` if that is set. Seconds have three digits after the point.", "AUTO",
              {{"AUTO", "Automatic"},
               {"FORMATTED_STRING", "Formatted String"},
               {"EPOCH_MILLISECONDS", "Epoch Milliseconds"},
               {"EPOCH_SECONDS", "Epoch Seconds"}}),
       {pretty_print, "Whether an array is indented.", PropertyType::boolean, "false"},
       choice(suppress_nulls, "Whether to leave out all null fields, or those that a record lacks.", "never-suppress",
              {{"never-suppress", "Never Suppress"},
               {"always-suppress", "Always Suppress"},
               {"suppress-missing", "Suppress Missing Values"}}),
       {allow_exponents, "If `false`, exponents up to 1000 are written out. Otherwise numbers keep their spelling.",
        PropertyType::boolean},
       choice(compression_format, "How the content is compressed.", "none", formats),
       choice(compression_level, "From 0, the quickest, to 9, the smallest.", "1",
              {{"0"}, {"1"}, {"2"}, {"3"}, {"4"}, {"5"}, {"6"}, {"7"}, {"8"}, {"9"}})});
  std::ranges::move(temporal_format_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::json_module
