#include <set>
#include <utility>

#include <sluice/flows/modules/confluent/schema_download.hpp>
#include <sluice/flows/modules/confluent/type_inlining.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::confluent_module {
namespace {

using records::SchemaReference;

constexpr std::size_t max_subject_bytes = 1000;
constexpr std::size_t max_referenced_schemas = 1000;
constexpr ByteSize max_referenced_size = mebibytes(16);

std::string text_of(const json::Value& object, std::string_view name) {
  const json::Value* const value = object.find(name);
  return value != nullptr && value->is_string() ? std::string(value->text()) : "";
}

std::optional<std::int64_t> number_of(const json::Value& object, std::string_view name) {
  const json::Value* const value = object.find(name);
  return value != nullptr ? value->to_integer() : std::nullopt;
}

SchemaReference subject_version_of(const json::Value& object) {
  return {.name = text_of(object, "subject"), .version = number_of(object, "version")};
}

/// Whether a registry could have such a schema. A client or a server would take `..` for a step in the path.
bool is_possible(const SchemaReference& reference) {
  if (reference.id) return std::in_range<std::int32_t>(*reference.id);
  const std::string& name = reference.name;
  return !name.empty() && name != "." && name != ".." && name.size() <= max_subject_bytes &&
         std::in_range<std::int32_t>(reference.version.value_or(0));
}

std::string path_of(const SchemaReference& reference) {
  if (reference.id) return fmt::format("/schemas/ids/{}", *reference.id);
  return fmt::format("/subjects/{}/versions/{}", path_segment(reference.name),
                     reference.version ? std::to_string(*reference.version) : "latest");
}

/// The registry's description of an Avro schema.
std::optional<json::Value> get_description(RegistryClient& client, const SchemaReference& reference) {
  std::optional<json::Value> description = is_possible(reference) ? client.get(path_of(reference)) : std::nullopt;
  if (!description) return std::nullopt;
  if (text_of(*description, "schema").empty()) {
    throw Outage("the schema registry's answer has no schema: check that the URL is that of the registry");
  }
  const std::string type = text_of(*description, "schemaType");
  if (!type.empty() && type != "AVRO") throw Error("its type is {}, and only Avro is supported", quote(type));
  return description;
}

/// The schemas that a description refers to, directly or not.
std::vector<json::Value> get_referenced_schemas(RegistryClient& client, const json::Value& description) {
  std::vector<SchemaReference> references;
  std::set<SchemaReference> seen;
  const auto add_references = [&](const json::Value& from) {
    const json::Value* const listed = from.find("references");
    if (listed == nullptr) return;
    listed->each([&](const json::Value& item) {
      if (seen.insert(subject_version_of(item)).second) references.push_back(subject_version_of(item));
    });
  };
  add_references(description);

  std::vector<json::Value> schemas;
  std::uint64_t bytes = 0;
  while (schemas.size() < references.size()) {
    const std::optional<json::Value> found = get_description(client, references[schemas.size()]);
    if (!found)
      throw Error("it refers to the schema {}, which the registry lacks", describe(references[schemas.size()]));
    const std::string text = text_of(*found, "schema");
    bytes += text.size();
    add_references(*found);
    if (references.size() > max_referenced_schemas || bytes > max_referenced_size.bytes) {
      throw Error("it refers to more than {} schemas, or {} of them", max_referenced_schemas,
                  to_text(max_referenced_size));
    }
    schemas.push_back(json::parse(text));
  }
  return schemas;
}

/// An id may be in several subjects. This gives the first, with the last of its versions that has the id.
SchemaReference get_subject_version(RegistryClient& client, const SchemaReference& by_id) {
  SchemaReference found;
  if (const std::optional<json::Value> uses = client.get_if_offered(path_of(by_id) + "/versions")) {
    uses->each([&](const json::Value& item) {
      SchemaReference use = subject_version_of(item);
      if (found.name.empty() || (use.name == found.name && use.version > found.version)) found = std::move(use);
    });
  }
  return found;
}

/// Avro encodes a record of one field just as it does that field. So any other type, such as the "string" of many keys,
/// can be read and written as such a record.
std::string as_record(std::string text) {
  const json::Value schema = json::parse(text, {.allows_comments = true});
  const std::string type = schema.is_string() ? std::string(schema.text()) : text_of(schema, "type");
  if (type == "record" || type == "error") return text;
  // Confluent's serializers write such bytes with no length before them, and write no message for a null.
  if (type == "bytes" || type == "null") throw Error("it is just {}, so its messages are not in Avro", quote(type));
  return fmt::format(R"({{"type":"record","name":"SingleValue","fields":[{{"name":"value","type":{}}}]}})", text);
}

}  // namespace

records::SchemaPtr download_schema(RegistryClient& client, const SchemaReference& wanted) {
  try {
    const std::optional<json::Value> description = get_description(client, wanted);
    if (!description) return nullptr;
    std::string text = text_of(*description, "schema");
    const std::vector<json::Value> referenced = get_referenced_schemas(client, *description);
    if (!referenced.empty()) text = json::serialize(with_types_inlined(json::parse(text), referenced));

    SchemaReference found = wanted.id ? get_subject_version(client, wanted) : subject_version_of(*description);
    found.id = wanted.id ? wanted.id : number_of(*description, "id");
    if (found.name.empty()) found.name = wanted.name;
    return with_reference(records::parse_avro_schema(as_record(std::move(text)), found.name), found);
  } catch (const Error& error) {
    throw Error("the registry's schema {} cannot be used: {}", describe(wanted), error.what());
  }
}

}  // namespace sluice::confluent_module
