#include <sluice/flows/modules/parquet/read/parquet_parser.hpp>

namespace sluice::parquet_module {
namespace {

class ParquetReader final : public records::RecordReader {
 public:
  explicit ParquetReader(Setup& setup) : RecordReader(setup, records::Typing::typed) {}

  void check(Environment& /*environment*/) const override { DecoderProcess::check_program(); }
  void stop() override { decoders_.clear(); }

 private:
  std::unique_ptr<records::RecordParser> parser(const FlowFile& flowfile,
                                                const records::SchemaPtr& /*schema*/) const override {
    return parquet_parser(flowfile.content(), decoders_);
  }

  mutable DecoderPool decoders_;
};

}  // namespace

Spec parquet_reader_spec() {
  return {
      .type = "ParquetReader",
      .summary = "Reads a Parquet file, with the schema that it holds.",
      .details = "See [Record formats](reference/record-formats.md#parquet).",
      .properties = records::SchemaAccess::properties({{"embedded-schema", "Use Embedded Schema"}}),
      .example = "{}",
      .provides = records::RecordReader::kind,
      .create_service = construct_service<ParquetReader>,
      .nifi = {.dropped_keys = {{"avro-read-compatibility", "*"},
                                {"Avro Read Compatibility", "*"},
                                {"avro-add-list-element-records", "*"},
                                {"Avro Add List Element Records", "*"}}},
  };
}

}  // namespace sluice::parquet_module
