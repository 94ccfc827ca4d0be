#pragma once

// Resolves `$ref` within one document, by JSON Pointer, `$id` and `$anchor`. It opens no file and no address.

#include <map>
#include <string>
#include <string_view>

#include <sluice/flows/modules/json_schema/draft.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_schema_module {

class SchemaReferences {
 public:
  /// The document must outlive it.
  SchemaReferences(const json::Value& document, Draft draft);

  /// What `reference` means in the schema `from`. Throws Error if that is not in the document.
  const json::Value& resolve(const json::Value& from, std::string_view reference) const;

 private:
  void index(const json::Value& schema, std::string base);

  Draft draft_;
  std::map<std::string, const json::Value*> named_;
  std::map<const json::Value*, std::string> bases_;  ///< of the schemas that have a `$ref`
};

}  // namespace sluice::json_schema_module
