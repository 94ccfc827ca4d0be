#include <sluice/flows/modules/sql/lookup/database_lookup.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto value_columns = "Lookup Value Columns";
constexpr auto default_precision = "Default Decimal Precision";
constexpr auto default_scale = "Default Decimal Scale";

class DatabaseRecordLookupService final : public DatabaseLookup {
 public:
  explicit DatabaseRecordLookupService(Setup& setup) : DatabaseLookup(setup, value_columns) {}

 private:
  std::optional<records::Value> answer_for(const records::Value& row, records::Arena& /*arena*/) const override {
    return row;
  }
};

PropertySpec decimal_size_property(const char* name, const char* default_value) {
  return {.name = name,
          .summary = "Not needed: a decimal keeps all its digits, and the field's type follows the values.",
          .type = PropertyType::integer,
          .default_value = default_value,
          .expressions = Expressions::flowfile,
          .minimum = 0};
}

}  // namespace

Spec database_record_lookup_service_spec() {
  return DatabaseLookup::complete_spec({
      .type = "DatabaseRecordLookupService",
      .summary = "Looks a key up in a database table, and gives the row as a record.",
      .details = "The record has a field for each column. Numbers, dates, times and arrays stay what they are.",
      .properties = {{.name = value_columns,
                      .summary = "The columns to read, with commas between them. Without it, all are read. With "
                                 "`${...}` in it, each can only be a name.",
                      .expressions = Expressions::flowfile},
                     decimal_size_property(default_precision, "10"),
                     decimal_size_property(default_scale, "0")},
      .example = R"({"Database Connection Pooling Service": "db", "Table Name": "customers",
                     "Lookup Key Column": "id", "Lookup Value Columns": "name, city", "Cache Size": 10000})",
      .create_service = construct_service<DatabaseRecordLookupService>,
      .nifi = {.old_keys = {{"dbrecord-lookup-value-columns", value_columns},
                            {"dbf-default-precision", default_precision},
                            {"dbf-default-scale", default_scale}}},
  });
}

}  // namespace sluice::sql_module
