#include <sluice/flows/modules/parquet/write/parquet_printer.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::parquet_module {
namespace {

constexpr auto compression_type = "Compression Type";
constexpr auto row_group_size = "Row Group Size";
constexpr auto dictionary_encoding = "Enable Dictionary Encoding";
constexpr auto writer_version = "Writer Version";
constexpr auto version_2 = "PARQUET_2_0";

/// DuckDB needs about three times the size of a row group to encode it.
constexpr ByteSize max_row_group_size = mebibytes(256);

class ParquetRecordSetWriter final : public records::RecordWriter {
 public:
  explicit ParquetRecordSetWriter(Setup& setup)
      : RecordWriter(setup),
        options_{.codec = setup.text(compression_type),
                 .uses_dictionaries = setup.boolean(dictionary_encoding),
                 .uses_version_2 = setup.text(writer_version) == version_2},
        row_group_size_(setup.size(row_group_size)) {
    if (row_group_size_.bytes > max_row_group_size.bytes) {
      setup.refuse(row_group_size, fmt::format("it may be at most {}", to_text(max_row_group_size)));
    }
  }

 private:
  std::unique_ptr<records::RecordPrinter> printer(const FlowFile& /*flowfile*/,
                                                  const records::SchemaPtr& schema) const override {
    return parquet_printer(schema, row_group_size_, options_, formats());
  }

  EncodingOptions options_;
  ByteSize row_group_size_;
};

/// NiFi's properties that only tune the Java library, by their old and new names. None changes a value.
std::vector<NifiDroppedKey> dropped_keys() {
  std::vector<NifiDroppedKey> keys{{"int96-fields", ""}, {"INT96 Fields", ""}};
  for (const char* key : {"cache-size", "Cache Size", "page-size", "Page Size", "dictionary-page-size",
                          "Dictionary Page Size", "max-padding-size", "Max Padding Size", "enable-validation",
                          "Enable Validation", "avro-write-old-list-structure", "Avro Write Old List Structure",
                          "avro-add-list-element-records", "Avro Add List Element Records"}) {
    keys.push_back({key, "*"});
  }
  return keys;
}

}  // namespace

Spec parquet_record_set_writer_spec() {
  Spec spec{
      .type = "ParquetRecordSetWriter",
      .summary = "Writes records as a Parquet file.",
      .details = "See [Record formats](reference/record-formats.md#parquet).",
      .properties = records::RecordWriter::properties(),
      .example = R"({"Compression Type": "SNAPPY"})",
      .provides = records::RecordWriter::kind,
      .create_service = construct_service<ParquetRecordSetWriter>,
      .nifi = {.dropped_keys = dropped_keys(), .values = {{compression_type, "LZ4", "LZ4_RAW"}}},
  };
  spec.properties.insert(
      spec.properties.end(),
      {{.name = compression_type,
        .summary = "How pages are compressed.",
        .type = PropertyType::choice,
        .default_value = "UNCOMPRESSED",
        .choices = {{"UNCOMPRESSED"}, {"SNAPPY"}, {"GZIP"}, {"BROTLI"}, {"ZSTD"}, {"LZ4_RAW"}}},
       {.name = row_group_size,
        .summary = "A row group ends when its values take this much memory, before encoding and compression. The "
                   "writer needs about six times as much. At most 256 MB.",
        .type = PropertyType::size,
        .default_value = to_text(default_row_group_size)},
       {.name = dictionary_encoding,
        .summary = "Whether a column with few distinct values stores each of them once in a row group.",
        .type = PropertyType::boolean,
        .default_value = "true"},
       {.name = writer_version,
        .summary = "`PARQUET_2_0` adds the delta and byte stream split encodings, which some older readers lack.",
        .type = PropertyType::choice,
        .default_value = "PARQUET_1_0",
        .choices = {{"PARQUET_1_0"}, {version_2}}}});
  return spec;
}

}  // namespace sluice::parquet_module
