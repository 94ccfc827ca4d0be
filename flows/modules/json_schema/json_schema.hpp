#pragma once

// A compiled JSON Schema, and the service that holds several by name.

#include <memory>
#include <string>
#include <string_view>

#include <sluice/flows/modules/json_schema/draft.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_schema_module {

/// Cheap to copy, and safe to use from several threads.
class JsonSchema {
 public:
  /// `draft` applies unless the schema names one. Throws Error if the schema is not valid, refers to another document,
  /// or has a keyword that would not be checked.
  JsonSchema(std::string_view text, Draft draft);

  /// The empty text if the value is valid. Otherwise its first faults, as in `[$.id: ..., $.name: ...]`.
  std::string find_faults(const json::Value& value) const;

 private:
  struct Compiled;

  std::shared_ptr<const Compiled> compiled_;
};

class JsonSchemaRegistry : public Service {
 public:
  static constexpr auto kind = "JSON schema registry";

  /// Throws Error if there is none of that name.
  virtual const JsonSchema& find(std::string_view name) const = 0;
};

}  // namespace sluice::json_schema_module
