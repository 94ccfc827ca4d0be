#pragma once

// NiFi's `Database Type` property, which picks the dialect of the SQL that a processor generates.

#include <cstdint>

#include <sluice/flows/modules/sql/client/metadata.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::sql_module {

enum class DatabaseType : std::uint8_t {
  generic,
  postgresql,
  mysql,
  oracle,
  oracle_12,
  sql_server_2008,
  sql_server_2012,
  phoenix,
  sqlite,  ///< no flow can choose it: it comes only from dialect_of()
};

/// Its key up to NiFi 2.6 differs from type to type, so each spec needs its own row in NifiMapping::old_keys.
PropertySpec database_type_property();

/// For NifiMapping::dropped_keys. That service counts only under a `Database Type` that the property refuses.
NifiDroppedKey dialect_service_key();

DatabaseType read_database_type(const Setup& setup);

/// The dialect to generate. That is the flow's choice, except that `Generic` follows the server, as its latest release.
/// So it stays `generic` only for Product::other.
DatabaseType dialect_of(DatabaseType chosen, Product product);

inline bool is_oracle(DatabaseType type) { return type == DatabaseType::oracle || type == DatabaseType::oracle_12; }
inline bool is_sql_server(DatabaseType type) {
  return type == DatabaseType::sql_server_2008 || type == DatabaseType::sql_server_2012;
}

}  // namespace sluice::sql_module
