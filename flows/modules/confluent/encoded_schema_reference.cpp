// Confluent's wire format: a zero byte and the schema's id, as four bytes with the highest first, before the payload.

#include <array>
#include <utility>

#include <sluice/flows/sdk/records/schema_access.hpp>

namespace sluice::confluent_module {
namespace {

constexpr std::size_t header_size = 5;

class EncodedReferenceReader final : public records::SchemaReferenceReader {
 public:
  explicit EncodedReferenceReader(Setup& /*setup*/) {}

  records::SchemaReference read(const FlowFile& flowfile) const override {
    std::array<char, header_size> header{};
    if (flowfile.content().read(0, header) < header_size || header[0] != 0 || (header[1] & 0x80) != 0) {
      throw Error("it is not in Confluent's wire format, which begins with a zero byte and a schema id of four bytes");
    }
    std::int64_t id = 0;
    for (const char byte : header) id = id * 256 + static_cast<unsigned char>(byte);
    return {.id = id};
  }

  std::uint64_t header_bytes() const override { return header_size; }
};

class EncodedReferenceWriter final : public records::SchemaReferenceWriter {
 public:
  explicit EncodedReferenceWriter(Setup& /*setup*/) {}

  std::string header(const records::SchemaReference& reference) const override {
    if (!reference.id || !std::in_range<std::int32_t>(*reference.id)) {
      throw Error(
          "Confluent's wire format needs the id of the schema, and this one has none: have the writer find its schema "
          "by name in a ConfluentSchemaRegistry");
    }
    std::string header(1, '\0');
    for (const int shift : {24, 16, 8, 0}) header += static_cast<char>(*reference.id >> shift);
    return header;
  }
};

}  // namespace

Spec confluent_encoded_schema_reference_reader_spec() {
  return {
      .type = "ConfluentEncodedSchemaReferenceReader",
      .summary = "Reads a schema's id from the five bytes that Confluent's serializers put before a message.",
      .details =
          "Name it as a record reader's `Schema Reference Reader`, with the strategy `schema-reference-reader` and a "
          "ConfluentSchemaRegistry. The reader parses what follows the five bytes. For AvroReader that is one or more "
          "bare datums. Content that does not begin with them fails.",
      .example = "{}",
      .provides = records::SchemaReferenceReader::kind,
      .create_service = construct_service<EncodedReferenceReader>,
  };
}

Spec confluent_encoded_schema_reference_writer_spec() {
  return {
      .type = "ConfluentEncodedSchemaReferenceWriter",
      .summary = "Writes a schema's id as the five bytes that Confluent's deserializers expect before a message.",
      .details =
          "Name it as a record writer's `Schema Reference Writer`, with the write strategy `schema-reference-writer`. "
          "The five bytes come once before a flowfile's records, and before each message of a processor that "
          "publishes records. AvroRecordSetWriter then writes bare datums.\n\n"
          "The schema must come from a ConfluentSchemaRegistry: by the writer's `Schema Name`, or inherited unchanged "
          "from a reader. Any other schema has no id, and fails the flowfile. Schemas are never registered.",
      .example = "{}",
      .provides = records::SchemaReferenceWriter::kind,
      .create_service = construct_service<EncodedReferenceWriter>,
  };
}

}  // namespace sluice::confluent_module
