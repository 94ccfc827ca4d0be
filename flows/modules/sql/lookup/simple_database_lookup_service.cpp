#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/lookup/database_lookup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;

constexpr auto value_column = "Lookup Value Column";

class SimpleDatabaseLookupService final : public DatabaseLookup {
 public:
  explicit SimpleDatabaseLookupService(Setup& setup) : DatabaseLookup(setup, value_column) {}

 private:
  std::optional<Value> answer_for(const Value& row, records::Arena& arena) const override {
    const Value& value = row.members().front().value;
    if (value.is_null()) return std::nullopt;
    std::string buffer;
    const std::string_view text = to_sql_text(value, SqlType::other, buffer);
    if (!is_valid_utf8(text)) {
      throw Error("{} has bytes that are not text; DatabaseRecordLookupService can read those", value_column);
    }
    return Value::string(arena.keep(text));
  }
};

}  // namespace

Spec simple_database_lookup_service_spec() {
  return DatabaseLookup::complete_spec({
      .type = "SimpleDatabaseLookupService",
      .summary = "Looks a key up in a database table, and gives the value of one column as text.",
      .details = "A row whose value is null counts as not found.",
      .properties = {{.name = value_column,
                      .summary = "The column whose value is the answer.",
                      .required = true,
                      .expressions = Expressions::environment}},
      .example = R"({"Database Connection Pooling Service": "db", "Table Name": "countries",
                     "Lookup Key Column": "code", "Lookup Value Column": "name"})",
      .create_service = construct_service<SimpleDatabaseLookupService>,
      .nifi = {.old_keys = {{"lookup-value-column", value_column}}},
  });
}

}  // namespace sluice::sql_module
