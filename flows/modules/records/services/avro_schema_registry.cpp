#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include <sluice/flows/sdk/records/schema_access.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using namespace records;

constexpr auto validate_names = "Validate Field Names";

bool is_avro_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) { return c == '_' || std::isalnum(c) != 0; };
  return !name.empty() && (name.front() < '0' || name.front() > '9') && std::ranges::all_of(name, is_allowed);
}

void check_names(const Type& type, std::set<const Schema*>& seen) {
  for (const Type& item : type.items) check_names(item, seen);
  if (!type.record || !seen.insert(type.record.get()).second) return;
  for (const Field& field : type.record->fields()) {
    if (!is_avro_name(field.name)) {
      throw Error("Avro does not allow the name {}: change it, or set {} to false", quote(field.name), validate_names);
    }
    check_names(field.type, seen);
  }
}

class AvroSchemaRegistry final : public SchemaRegistry {
 public:
  explicit AvroSchemaRegistry(Setup& setup) {
    for (const std::string& name : setup.dynamic_names()) {
      try {
        const SchemaPtr& schema = schemas_[name] = parse_avro_schema(setup.text(name), name);
        std::set<const Schema*> seen;
        if (setup.boolean(validate_names)) check_names({.record = schema}, seen);
      } catch (const Error& error) {
        setup.refuse(name, error.what());
      }
    }
  }

  SchemaPtr find(std::string_view name) const override {
    const auto found = schemas_.find(name);
    return found == schemas_.end() ? nullptr : found->second;
  }

 private:
  std::map<std::string, SchemaPtr, std::less<>> schemas_;
};

}  // namespace

Spec avro_schema_registry_spec() {
  return {
      .type = "AvroSchemaRegistry",
      .summary = "Holds schemas by name, for readers and writers to share.",
      .properties = {{validate_names, "Whether fields must have names that Avro allows.", PropertyType::boolean,
                      "true"}},
      .dynamic_properties = PropertySpec{.name = "the name of a schema",
                                         .summary = "The schema, in Avro's JSON.",
                                         .expressions = Expressions::environment},
      .example = R"({"user": "{\"type\": \"record\", \"name\": \"user\", \"fields\": []}"})",
      .provides = SchemaRegistry::kind,
      .create_service = construct_service<AvroSchemaRegistry>,
      .nifi = {.old_keys = {{"avro-reg-validated-field-names", "Validate Field Names"}},
               .new_keys = {{"Validation Strategy", "Validate Field Names"}},
               .values = {{"Validate Field Names", "NONE", "false"}, {"Validate Field Names", "VALIDATE", "true"}}},
  };
}

}  // namespace sluice::records_module
