#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/records/schema_reference.hpp>

namespace sluice::records {
namespace {

/// The deleter of a registered schema's pointer. Unlike a Schema::Label, it is never copied to a derived schema.
struct Registration {
  SchemaPtr schema;
  SchemaReference reference;

  void operator()(const Schema* /*pointer*/) { schema.reset(); }
};

}  // namespace

std::string describe(const SchemaReference& reference) {
  if (reference.id) return fmt::format("with the id {}", *reference.id);
  return quote(reference.name) + (reference.version ? fmt::format(" in version {}", *reference.version) : "");
}

SchemaPtr with_reference(SchemaPtr schema, SchemaReference reference) {
  const Schema* const pointer = schema.get();
  return {pointer, Registration{std::move(schema), std::move(reference)}};
}

SchemaReference reference_of(const SchemaPtr& schema) {
  const auto* const registration = std::get_deleter<Registration>(schema);
  // A pointer to a nested record may share the deleter.
  if (registration != nullptr && registration->schema == schema) return registration->reference;
  return {.name = schema->label().avro_text.empty() ? "" : schema->label().registered_name};
}

}  // namespace sluice::records
