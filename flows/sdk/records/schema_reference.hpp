#pragma once

// Schema references: content names its schema in a registry, and does not carry it. The reference is either a header
// before the content, as in Confluent's framing of Kafka's messages, or a few attributes.

#include <cstdint>
#include <optional>
#include <string>

#include <sluice/flows/model/flowfile.hpp>
#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/sdk/service.hpp>

namespace sluice::records {

/// Names a schema in a registry: by its id, or else by its name and version. With no version it means the latest.
struct SchemaReference {
  std::optional<std::int64_t> id;
  std::string name;
  std::optional<std::int64_t> version;

  auto operator<=>(const SchemaReference&) const = default;
};

/// For messages: `with the id 7`, `"orders"`, or `"orders" in version 2`.
std::string describe(const SchemaReference& reference);

/// For a registry: the same schema, through a pointer for which reference_of() gives `reference`. A schema that is
/// derived from it, even by adding one field, has no id or version.
SchemaPtr with_reference(SchemaPtr schema, SchemaReference reference);

/// What a registry has said of the schema. All is empty if it came from none.
SchemaReference reference_of(const SchemaPtr& schema);

/// The base of the services that `Schema Reference Reader` names. Called from several threads at once.
class SchemaReferenceReader : public Service {
 public:
  static constexpr auto kind = "schema reference reader";

  /// Throws Error if the flowfile has no reference.
  virtual SchemaReference read(const FlowFile& flowfile) const = 0;

  /// How many bytes the reference takes at the start of the content. Zero if it is in attributes.
  virtual std::uint64_t header_bytes() const { return 0; }
};

/// The base of the services that `Schema Reference Writer` names. Called from several threads at once.
class SchemaReferenceWriter : public Service {
 public:
  static constexpr auto kind = "schema reference writer";

  /// The bytes that come before the content, if any. Throws Error if the reference lacks what this service needs.
  virtual std::string header(const SchemaReference& reference) const = 0;

  /// Called only with a reference that header() has accepted.
  virtual void set_attributes(const SchemaReference& /*reference*/, FlowFile& /*flowfile*/) const {}
};

}  // namespace sluice::records
