#include <algorithm>
#include <array>
#include <cstring>

#include <sluice/flows/modules/records/services/avro_layout_cache.hpp>
#include <sluice/flows/sdk/avro.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto compression_format = "Compression Format";
constexpr auto embedded = "avro-embedded";

struct Compression {
  std::string_view name;
  std::string_view codec;
};

// Avro has no LZO, and NiFi writes xz for it.
constexpr auto compressions = std::to_array<Compression>(
    {{"NONE", "null"}, {"DEFLATE", "deflate"}, {"SNAPPY", "snappy"}, {"BZIP2", "bzip2"}, {"LZO", "xz"}});

std::vector<PropertySpec> tuning_properties() {
  return {LayoutCache::tuning_property("Cache Size", "1000"), LayoutCache::tuning_property("Encoder Pool Size", "32")};
}

class AvroPrinter final : public RecordPrinter {
 public:
  /// With no codec, it prints bare datums.
  AvroPrinter(std::shared_ptr<const LayoutCache::Entry> known, const formats::avro::BlockCodec* codec,
              const ValueFormats& formats)
      : known_(std::move(known)), formats_(formats) {
    if (codec != nullptr) container_ = formats::avro::Container::of(known_->text, *codec);
  }

  void begin(std::string& out) override {
    if (!container_) return;
    container_->put_header(out);
    // Thousands of printers may be open, and each would hold a copy.
    std::string().swap(container_->schema_text);
  }

  void print(const Record& record, std::string& out) override {
    if (is_framed_) return print_framed(record, out);
    put_datum(record, container_ ? block_.datums : out);
    if (container_) count_datum(out);
  }

  std::unique_ptr<RecordPrinter> fork() const override {
    auto forked = std::make_unique<AvroPrinter>(known_, nullptr, formats_);
    forked->is_framed_ = is_framed_ || container_;
    return forked;
  }

  void append(std::string_view printed, std::string& out) override {
    if (!container_) return RecordPrinter::append(printed, out);
    for (std::size_t at = 0, size = 0; at < printed.size(); at += sizeof size + size) {
      std::memcpy(&size, &printed[at], sizeof size);
      block_.datums += printed.substr(at + sizeof size, size);
      count_datum(out);
    }
  }

  void end(std::string& out) override {
    if (block_.count > 0) put_block(out);
    block_.datums.shrink_to_fit();
  }

  bool restart() override { return !container_ && !is_framed_; }

  std::string mime_type() const override { return "application/avro-binary"; }

 private:
  void put_datum(const Record& record, std::string& out) {
    arena_.clear();
    formats::avro::put_datum(known_->layout, record.fields, {formats_, arena_}, out);
  }

  /// Puts its size before the datum, so that append() ends each block where print() would.
  void print_framed(const Record& record, std::string& out) {
    std::size_t size = 0;
    const std::size_t start = out.append(sizeof size, '\0').size();
    put_datum(record, out);
    size = out.size() - start;
    std::memcpy(&out[start - sizeof size], &size, sizeof size);
  }

  void count_datum(std::string& out) {
    ++block_.count;
    // Each open printer holds a block, and only compression gains from a large one.
    if (block_.datums.size() >= kibibytes(container_->codec->name == "null" ? 8 : 64).bytes) put_block(out);
  }

  void put_block(std::string& out) {
    container_->put_block(block_, out);
    block_.count = 0;
    block_.datums.clear();
  }

  std::shared_ptr<const LayoutCache::Entry> known_;
  std::optional<formats::avro::Container> container_;
  const ValueFormats& formats_;
  formats::avro::Block block_;
  Arena arena_;
  bool is_framed_ = false;  ///< it is the fork of a container's printer
};

class AvroRecordSetWriter final : public RecordWriter {
 public:
  explicit AvroRecordSetWriter(Setup& setup)
      : RecordWriter(setup),
        codec_(formats::avro::BlockCodec::named(
            std::ranges::find(compressions, setup.text(compression_format), &Compression::name)->codec)),
        layouts_(write_strategy() == embedded) {
    if (write_strategy() != embedded && codec_.name != "null") {
      setup.refuse(compression_format, fmt::format("bare datums have none: set Schema Write Strategy to {}", embedded));
    }
    for (const PropertySpec& property : tuning_properties()) LayoutCache::warn_if_tuned(setup, property);
  }

 private:
  std::unique_ptr<RecordPrinter> printer(const FlowFile& /*flowfile*/, const SchemaPtr& schema) const override {
    return std::make_unique<AvroPrinter>(layouts_.get(schema), write_strategy() == embedded ? &codec_ : nullptr,
                                         formats());
  }

  const formats::avro::BlockCodec& codec_;
  LayoutCache layouts_;
};

}  // namespace

Spec avro_record_set_writer_spec() {
  std::vector<Choice> formats;
  formats.reserve(compressions.size());
  for (const Compression& compression : compressions) formats.push_back({std::string(compression.name)});
  Spec spec{
      .type = "AvroRecordSetWriter",
      .summary = "Writes records as an Avro container file or, unless the schema is embedded, as bare datums.",
      .details = "See [Record formats](reference/record-formats.md#avro).",
      .properties = RecordWriter::properties({{embedded, "Embed Avro Schema"}}),
      .example = R"({"Compression Format": "SNAPPY"})",
      .provides = RecordWriter::kind,
      .create_service = construct_service<AvroRecordSetWriter>,
      .nifi = {.defaults = {{"Schema Access Strategy", "schema-name", NifiVersion{1, 4}}}},
  };
  spec.properties.push_back({.name = compression_format,
                             .summary = "How a container file's blocks are compressed. As in NiFi, `LZO` gives xz.",
                             .type = PropertyType::choice,
                             .default_value = "NONE",
                             .choices = formats});
  std::ranges::move(tuning_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::records_module
