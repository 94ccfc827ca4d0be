#include <algorithm>
#include <array>

#include <sluice/flows/modules/sql/statement/database_type.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto property = "Database Type";

/// In the order of DatabaseType.
constexpr std::array names{"Generic",    "PostgreSQL",  "MySQL",        "Oracle",
                           "Oracle 12+", "MS SQL 2008", "MS SQL 2012+", "Phoenix"};

}  // namespace

PropertySpec database_type_property() {
  PropertySpec spec{.name = property,
                    .summary = "The dialect of the generated SQL. `Generic` follows the server that the pool reaches.",
                    .type = PropertyType::choice,
                    .default_value = names.front()};
  for (const char* name : names) spec.choices.push_back({name});
  return spec;
}

NifiDroppedKey dialect_service_key() { return {"Database Dialect Service", "*"}; }

DatabaseType read_database_type(const Setup& setup) {
  return static_cast<DatabaseType>(std::ranges::find(names, setup.text(property)) - names.begin());
}

DatabaseType dialect_of(DatabaseType chosen, Product product) {
  if (chosen != DatabaseType::generic) return chosen;
  switch (product) {
    case Product::postgresql:
      return DatabaseType::postgresql;
    case Product::mysql:
      return DatabaseType::mysql;
    case Product::sqlite:
      return DatabaseType::sqlite;
    case Product::sql_server:
      return DatabaseType::sql_server_2012;
    case Product::oracle:
      return DatabaseType::oracle_12;
    case Product::other:
      break;
  }
  return DatabaseType::generic;
}

}  // namespace sluice::sql_module
