#pragma once

// How readers, writers and processors find the schema that a flow names: as text in a property, or in a registry.
// A reader can also follow a reference that the flowfile has: see schema_reference.hpp.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/compile_cache.hpp>
#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/sdk/records/schema_reference.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::records {

/// The base of services that hold schemas by name. Set Spec::provides to `kind`. Called from several threads at once.
class SchemaRegistry : public Service {
 public:
  static constexpr auto kind = "schema registry";

  /// Null if it has none of that name.
  virtual SchemaPtr find(std::string_view name) const = 0;

  /// Whether its schemas have ids and versions. It must then override resolve(), and mark what it returns with
  /// with_reference().
  virtual bool has_versions() const { return false; }

  /// Null if it has no such schema. Throws Error if the schema is of no use, and Outage if the registry does not
  /// answer. It may be called on the engine's pool, so it must not wait for long.
  virtual SchemaPtr resolve(const SchemaReference& reference) const;
};

/// Reads `Schema Access Strategy` and the properties that go with it. Safe to use from several threads.
class SchemaAccess {
 public:
  static constexpr auto strategy_property = "Schema Access Strategy";
  static Choice infer() { return {"infer-schema", "Infer Schema"}; }
  static Choice inherit() { return {"inherit-record-schema", "Inherit Record Schema"}; }

  /// `own` are the strategies besides `schema-name` and `schema-text-property`. The first is the default.
  static std::vector<PropertySpec> properties(std::vector<Choice> own);

  /// The same for a reader, which also has the strategy `schema-reference-reader`.
  static std::vector<PropertySpec> reader_properties(std::vector<Choice> own);

  /// Refuses a constant schema that is not valid, and a name with no registry. If the spec lacks the properties, the
  /// strategy is empty.
  explicit SchemaAccess(Setup& setup);

  const std::string& strategy() const { return strategy_; }

  /// The schema that the properties name, or null under one of the `own` strategies. Throws Error, and Outage if
  /// the registry does not answer.
  SchemaPtr find(const FlowFile& flowfile) const;

  /// How many bytes at the start of the content are a reference to the schema, and so no part of the records.
  std::uint64_t header_bytes() const { return references_ ? references_->header_bytes() : 0; }

  /// Whether find(), or the expression in any other property of the same Setup, may read a flowfile's attributes.
  bool reads_attributes() const { return reads_attributes_; }

 private:
  struct Parsed {
    explicit Parsed(std::string_view text) : schema(parse_avro_schema(text)) {}
    SchemaPtr schema;
  };

  void check_registry(Setup& setup) const;
  bool finds_by_attributes() const;
  SchemaReference named_reference(const FlowFile& flowfile) const;

  std::string strategy_;
  Expression name_;
  Expression version_;
  Expression text_;
  SchemaPtr constant_;
  std::shared_ptr<SchemaRegistry> registry_;
  std::shared_ptr<SchemaReferenceReader> references_;  ///< null under any other strategy than its own
  bool reads_attributes_;
  CompileCache<Parsed> parsed_;
};

}  // namespace sluice::records
