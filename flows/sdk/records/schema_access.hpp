#pragma once

// How readers, writers and processors find the schema that a flow names: as text in a property, or in a registry.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/compile_cache.hpp>
#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::records {

/// The base of services that hold schemas by name. Set Spec::provides to `kind`. Called from several threads at once.
class SchemaRegistry : public Service {
 public:
  static constexpr auto kind = "schema registry";

  /// Null if it has none of that name.
  virtual SchemaPtr find(std::string_view name) const = 0;
};

/// Reads `Schema Access Strategy` and the properties that go with it. Safe to use from several threads.
class SchemaAccess {
 public:
  static constexpr auto strategy_property = "Schema Access Strategy";
  static Choice infer() { return {"infer-schema", "Infer Schema"}; }
  static Choice inherit() { return {"inherit-record-schema", "Inherit Record Schema"}; }

  /// `own` are the strategies besides `schema-name` and `schema-text-property`. The first is the default.
  static std::vector<PropertySpec> properties(std::vector<Choice> own);

  /// Refuses a constant schema that is not valid, and a name with no registry. If the spec lacks the properties, the
  /// strategy is empty.
  explicit SchemaAccess(Setup& setup);

  const std::string& strategy() const { return strategy_; }

  /// The schema that the properties name, or null under one of the `own` strategies. Throws Error.
  SchemaPtr find(const FlowFile& flowfile) const;

 private:
  struct Parsed {
    explicit Parsed(std::string_view text) : schema(parse_avro_schema(text)) {}
    SchemaPtr schema;
  };

  std::string strategy_;
  Expression name_;
  Expression text_;
  SchemaPtr constant_;
  std::shared_ptr<SchemaRegistry> registry_;
  CompileCache<Parsed> parsed_;
};

}  // namespace sluice::records
