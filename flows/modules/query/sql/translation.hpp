#pragma once

// Translates QueryRecord's SQL, which docs/reference/sql.md describes, into scans of the records and a query for SQLite
// over the rows of those scans.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/query/sql/expression.hpp>

namespace sluice::query_module::sql {

/// What a query is given besides the records.
struct Inputs {
  std::vector<std::string> values;  ///< one for each placeholder
  time::Instant now;
  std::int64_t default_precision = 10;  ///< of a DECIMAL that states none
  std::int64_t default_scale = 0;
  const records::ValueFormats* formats = nullptr;  ///< the reader's, for text that is cast to a date or a time
};

struct TableSchema {
  std::string name;
  records::SchemaPtr schema;
};

/// How a scan combines the values of a column in rows that it merges. Nulls are skipped, except in a key.
enum class Merge : std::uint8_t { key, count, sum, min, max };

/// The part of a query that is done while one table is read, on several threads.
struct ScanPlan {
  std::size_t table = 0;
  std::vector<NodePtr> filters;  ///< a record gives a row only if all are true
  std::vector<NodePtr> columns;

  /// If it is not empty: one for each column, keys first. The scan may then merge any rows that have the same keys.
  std::vector<Merge> merges;

  /// The equality_hash() of these is the further column `k`, by which rows can be looked up.
  std::vector<NodePtr> join_keys;

  bool is_read_often = false;
};

struct Translation {
  /// Over the tables `scan0`, `scan1` and so on, whose columns are `c0`, `c1` and so on. None of the user's text is in
  /// it: names are resolved, and literals are parameters. It is empty if the rows of the last scan are the result.
  std::string sql;
  std::vector<std::string> parameters;  ///< as cells
  std::vector<ScanPlan> scans;

  /// For each table, the names of the fields that the query needs. Nothing if it needs whatever fields there are.
  std::vector<std::optional<std::vector<std::string>>> fields;

  records::SchemaPtr schema;  ///< of the result
  bool reads_clock = false;
};

/// If a schema has no fields, as when there are no records to infer one from, every name is a column of nulls. Throws
/// Error.
Translation translate(std::string_view query, const Inputs& inputs, const std::vector<TableSchema>& tables);

}  // namespace sluice::query_module::sql
