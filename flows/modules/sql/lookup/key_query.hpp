#pragma once

// The query of a lookup service: one row of one table, by its key.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/modules/sql/read/result_schema.hpp>

namespace sluice::sql_module {

/// The value of a property that names a table or columns.
struct LookupNames {
  std::string text;
  bool is_sql = false;  ///< the flow's author wrote it, and no attribute had a part in it
};

/// For the connections of one database. Not thread-safe.
class KeyQuery {
 public:
  /// No `columns` means all. Throws Error.
  KeyQuery(const Connection& connection, const LookupNames& table, const LookupNames& columns,
           std::string_view key_column);

  /// The first row with that key, as an object in `arena`. A key that the column's type cannot hold, such as `n/a` for
  /// an integer, has no row. Throws as the connection does.
  std::optional<records::Value> find(Connection& connection, std::string_view key, records::Arena& arena);

 private:
  std::optional<records::Value> ask(Connection& connection, std::string_view key, records::Arena& arena);
  bool blames_key(Connection& connection, const Refusal& refusal, std::string_view key) const;
  const ResultSchema& schema_of(std::span<const Column> columns);

  Product product_;
  std::string select_;  ///< up to the end of its condition
  std::string sql_;
  std::vector<Column> columns_;  ///< those that `schema_` was made for
  std::optional<ResultSchema> schema_;
  std::vector<records::Value> row_;
  records::Record record_;
};

}  // namespace sluice::sql_module
