#include <ranges>

#include <sluice/flows/modules/records/avro_canonical_form.hpp>
#include <sluice/flows/sdk/avro.hpp>
#include <sluice/flows/sdk/digest.hpp>
#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using formats::avro::Container;

constexpr auto fingerprint_algorithm = "Fingerprint Algorithm";
constexpr auto metadata_keys = "Metadata Keys";
constexpr auto count_items = "Count Items";
constexpr auto crc64 = "CRC-64-AVRO";

std::string fingerprint_of(std::string_view form, std::string_view algorithm) {
  if (algorithm != crc64) {
    const auto id = algorithm == "MD5" ? codecs::DigestAlgorithm::md5 : codecs::DigestAlgorithm::sha256;
    return codecs::digest_of(id, form).hexadecimal();
  }
  // Avro puts the low byte first.
  return fmt::format("{:016x}", __builtin_bswap64(avro_crc64(form)));
}

struct SchemaFacts {
  SchemaFacts(std::string_view schema, std::string_view algorithm) {
    AvroCanonicalForm form(schema);
    type = std::move(form.type);
    name = std::move(form.name);
    fingerprint = fingerprint_of(form.text, algorithm);
  }

  std::string type;
  std::string name;
  std::string fingerprint;
};

const std::string* find_entry(const Container& container, const std::string& key) {
  if (key == "avro.schema") return &container.schema_text;
  const auto& entries = key.starts_with("avro.") ? container.reserved_metadata : container.metadata;
  const auto found = entries.find(key);
  return found != entries.end() ? &found->second : nullptr;
}

std::uint64_t item_count(const Container& container, formats::avro::Input& input, const Step& step) {
  std::uint64_t count = 0;
  while (!input.is_at_end()) {
    if (step.stop_token().stop_requested()) throw Stopped();
    try {
      count += input.parse([&](std::string_view& in) { return container.take_compressed_block(in); }).count;
    } catch (const Error& error) {
      throw Error("the Avro cannot be read after item {}: {}", count, error.what());
    }
  }
  return count;
}

class ExtractAvroMetadata final : public Plain {
 public:
  explicit ExtractAvroMetadata(Setup& setup)
      : algorithm_(setup.text(fingerprint_algorithm)),
        counts_items_(setup.boolean(count_items)),
        success_(setup.relationship("success")) {
    const std::string keys = setup.text(metadata_keys);
    for (const auto part : std::views::split(keys, ',')) {
      if (const std::string_view key = trim({part.begin(), part.end()}); !key.empty()) keys_.emplace_back(key);
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    if (!Container::starts(flowfile.content())) return step.fail("it is not an Avro container file");
    try {
      formats::avro::Input input(flowfile.content());
      const Container container = Container::read_header(input);
      const SchemaFacts schema = schemas_.get(container.schema_text, algorithm_);
      const std::uint64_t count = counts_items_ ? item_count(container, input, step) : 0;

      std::string buffer;
      for (const std::string& key : keys_) {
        if (const std::string* value = find_entry(container, key)) flowfile.set(key, repair_utf8(*value, buffer));
      }
      flowfile.set("schema.type", schema.type);
      flowfile.set("schema.name", schema.name);
      flowfile.set("schema.fingerprint", schema.fingerprint);
      if (counts_items_) flowfile.set("item.count", DecimalText(count).view());
      return success_;
    } catch (const Error& error) {
      return step.fail(error.what());
    }
  }

 private:
  std::string algorithm_;
  std::vector<std::string> keys_;
  bool counts_items_;
  Relationship success_;
  CompileCache<SchemaFacts> schemas_;
};

}  // namespace

Spec extract_avro_metadata_spec() {
  return {
      .type = "ExtractAvroMetadata",
      .summary = "Sets attributes from the header of an Avro container file, and can count its items.",
      .details = "The schema may be of any type, and need not be a record.",
      .properties = {{.name = fingerprint_algorithm,
                      .summary = "How `schema.fingerprint` is computed from the schema's Parsing Canonical Form.",
                      .type = PropertyType::choice,
                      .default_value = crc64,
                      .choices = {{crc64}, {"MD5"}, {"SHA-256"}}},
                     {.name = metadata_keys,
                      .summary = "The header's entries that become attributes of the same name, separated by commas. "
                                 "`avro.schema` is the whole schema, and `avro.codec` the codec. One that the header "
                                 "lacks is skipped."},
                     {.name = count_items,
                      .summary = "Whether to set `item.count`. That reads the whole file, but decompresses nothing.",
                      .type = PropertyType::boolean,
                      .default_value = "false"}},
      .relationships = {{"success", "The flowfile, with the attributes."},
                        {"failure", "It is not an Avro container file, or it is damaged."}},
      .writes = {{"schema.type", "Such as `record`, `array` or `string`."},
                 {"schema.name",
                  "The name of a record, an enum or a fixed, without its namespace. Otherwise the type."},
                 {"schema.fingerprint", "In hexadecimal."},
                 {"item.count", "With `Count Items`: how many records, or other values of the schema, it has."}},
      .example = R"({"Metadata Keys": "avro.schema, avro.codec", "Count Items": true})",
      .create = construct<ExtractAvroMetadata>,
  };
}

}  // namespace sluice::records_module
