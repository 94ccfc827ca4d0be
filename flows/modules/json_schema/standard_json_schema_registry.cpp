#include <map>

#include <sluice/flows/modules/json_schema/json_schema.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_schema_module {
namespace {

class StandardJsonSchemaRegistry final : public JsonSchemaRegistry {
 public:
  explicit StandardJsonSchemaRegistry(Setup& setup) {
    for (const std::string& name : setup.dynamic_names()) {
      try {
        schemas_.try_emplace(name, setup.text(name), draft_of(setup));
      } catch (const Error& error) {
        setup.refuse(name, error.what());
      }
    }
  }

  const JsonSchema& find(std::string_view name) const override {
    const auto found = schemas_.find(name);
    if (found == schemas_.end()) throw Error("the registry has no schema {}", quote(name));
    return found->second;
  }

 private:
  std::map<std::string, JsonSchema, std::less<>> schemas_;
};

}  // namespace

Spec standard_json_schema_registry_spec() {
  return {
      .type = "StandardJsonSchemaRegistry",
      .summary = "Holds JSON Schemas by name, for ValidateJson.",
      .properties = {draft_property_rules()},
      .dynamic_properties = PropertySpec{.name = "schema name", .summary = "A JSON Schema."},
      .example = R"({"order": "{\"type\": \"object\", \"required\": [\"id\"]}"})",
      .provides = JsonSchemaRegistry::kind,
      .create_service = construct_service<StandardJsonSchemaRegistry>,
      .nifi = {.old_keys = {{"Schema Version", draft_property}}},
  };
}

}  // namespace sluice::json_schema_module
