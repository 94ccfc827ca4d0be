#include <sluice/flows/modules/sql/read/fragment_encoder.hpp>
#include <sluice/flows/sdk/avro.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

namespace avro = formats::avro;

constexpr std::size_t avro_block_bytes = kibibytes(64).bytes;

class AvroEncoder final : public FragmentEncoder {
 public:
  AvroEncoder(const records::Schema& schema, std::string_view codec)
      : container_(
            avro::Container::of(avro::portable_schema(records::to_avro_text(schema)), avro::BlockCodec::named(codec))),
        layout_(container_.schema_text) {
    container_.put_header(header_);
  }

  void begin() override { bytes_ = header_; }

  void write(const records::Record& record) override {
    arena_.clear();
    avro::put_datum(layout_, record.fields, {formats_, arena_}, block_.datums);
    ++block_.count;
    if (block_.datums.size() >= avro_block_bytes) put_block();
  }

  void finish() override {
    if (block_.count > 0) put_block();
  }

  std::string& bytes() override { return bytes_; }

  void set_attributes(FlowFile& flowfile, std::uint64_t /*record_count*/) const override {
    flowfile.set("mime.type", "application/avro-binary");
  }

 private:
  void put_block() {
    container_.put_block(block_, bytes_);
    block_.count = 0;
    block_.datums.clear();
  }

  avro::Container container_;
  avro::Layout layout_;
  std::string header_;
  avro::Block block_;
  records::ValueFormats formats_;
  records::Arena arena_;
  std::string bytes_;
};

class WriterEncoder final : public FragmentEncoder {
 public:
  WriterEncoder(std::shared_ptr<const records::RecordWriter> writer, records::SchemaPtr schema, FlowFile model)
      : writer_(std::move(writer)), schema_(std::move(schema)), model_(std::move(model)) {}

  void begin() override {
    std::string buffer = sink_ ? std::move(sink_->bytes()) : std::string();
    sink_ = writer_->open(model_, schema_);
    buffer.clear();
    sink_->bytes() = std::move(buffer);
  }

  void write(const records::Record& record) override { sink_->write(record); }
  void finish() override { sink_->finish(); }
  std::string& bytes() override { return sink_->bytes(); }

  void set_attributes(FlowFile& flowfile, std::uint64_t record_count) const override {
    sink_->set_attributes(flowfile);
    flowfile.set("record.count", DecimalText(record_count).view());
  }

 private:
  std::shared_ptr<const records::RecordWriter> writer_;
  records::SchemaPtr schema_;
  FlowFile model_;
  std::unique_ptr<records::RecordSink> sink_;
};

}  // namespace

std::unique_ptr<FragmentEncoder> FragmentEncoder::create(const OutputOptions& options, const records::SchemaPtr& schema,
                                                         const FlowFile& model) {
  if (options.writer) return std::make_unique<WriterEncoder>(options.writer, schema, model);
  return std::make_unique<AvroEncoder>(*schema, options.avro_codec);
}

}  // namespace sluice::sql_module
