// References to schemas in the attributes `schema.identifier`, `schema.name` and `schema.version`.

#include <sluice/flows/sdk/records/schema_access.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

constexpr AttributeKey id_attribute{"schema.identifier"};
constexpr AttributeKey name_attribute{"schema.name"};
constexpr AttributeKey version_attribute{"schema.version"};
/// In place of `schema.identifier`, under NiFi 1's protocol versions 2 and 3.
constexpr AttributeKey version_id_attribute{"schema.version.id"};

std::optional<std::int64_t> number_in(const FlowFile& flowfile, AttributeKey key) {
  const std::string text = flowfile.get(key).text();
  if (trim(text).empty()) return std::nullopt;
  const std::optional<std::int64_t> number = parse_integer(trim(text));
  if (!number || *number < 0) throw Error("the attribute {} is {}, and must be a number", key.name(), quote(text));
  return number;
}

class AttributeReferenceReader final : public records::SchemaReferenceReader {
 public:
  explicit AttributeReferenceReader(Setup& /*setup*/) {}

  records::SchemaReference read(const FlowFile& flowfile) const override {
    for (const AttributeKey key : {id_attribute, version_id_attribute}) {
      if (const std::optional<std::int64_t> id = number_in(flowfile, key)) return {.id = id};
    }
    std::string name = flowfile.get(name_attribute).text();
    if (name.empty()) {
      throw Error("there is no schema: it has neither the attribute {} nor {}", id_attribute.name(),
                  name_attribute.name());
    }
    return {.name = std::move(name), .version = number_in(flowfile, version_attribute)};
  }
};

class AttributeReferenceWriter final : public records::SchemaReferenceWriter {
 public:
  explicit AttributeReferenceWriter(Setup& /*setup*/) {}

  std::string header(const records::SchemaReference& reference) const override {
    if (reference.id || !reference.name.empty()) return {};
    throw Error("the schema is in no registry, so nothing can refer to it: have the writer find its schema by name");
  }

  void set_attributes(const records::SchemaReference& reference, FlowFile& flowfile) const override {
    // An attribute that is left from an earlier schema would mislead the next reader.
    const auto set = [&](AttributeKey key, const std::string& text) {
      text.empty() ? flowfile.remove(key) : flowfile.set(key, text);
    };
    set(id_attribute, reference.id ? std::to_string(*reference.id) : "");
    set(name_attribute, reference.name);
    set(version_attribute, reference.version ? std::to_string(*reference.version) : "");
    flowfile.remove(version_id_attribute);
  }
};

}  // namespace

Spec attribute_schema_reference_reader_spec() {
  return {
      .type = "AttributeSchemaReferenceReader",
      .summary = "Tells a record reader which schema of a registry a flowfile's attributes refer to.",
      .details =
          "Name it as the reader's `Schema Reference Reader`, with the strategy `schema-reference-reader`. It takes "
          "the id in `schema.identifier` or `schema.version.id`. If there is none, it takes `schema.name` and "
          "`schema.version`, and with no version the latest.\n\n"
          "NiFi 2 has no such service. The importer puts it in the place of NiFi 1's `hwx-schema-ref-attributes`.",
      .example = "{}",
      .provides = records::SchemaReferenceReader::kind,
      .create_service = construct_service<AttributeReferenceReader>,
  };
}

Spec attribute_schema_reference_writer_spec() {
  return {
      .type = "AttributeSchemaReferenceWriter",
      .summary = "Sets attributes that refer to the schema, in its registry, with which a flowfile was written.",
      .details =
          "Name it as the writer's `Schema Reference Writer`, with the write strategy `schema-reference-writer`. It "
          "sets `schema.identifier`, `schema.name` and `schema.version` as far as the registry has them, and removes "
          "the others. A schema that is not from a registry fails the flowfile.\n\n"
          "NiFi 2 has no such service. The importer puts it in the place of NiFi 1's `hwx-schema-ref-attributes`.",
      .example = "{}",
      .provides = records::SchemaReferenceWriter::kind,
      .create_service = construct_service<AttributeReferenceWriter>,
  };
}

}  // namespace sluice::records_module
