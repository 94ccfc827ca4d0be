#pragma once

// Translates QueryRecord's SQL, which docs/reference/sql.md describes, into SQLite's.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/records.hpp>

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

/// A query as SQLite runs it, over tables such as `records0`, whose columns are `c0`, `c1` and so on. None of the
/// user's text is in `sql`: names are resolved, and literals are parameters.
struct Translation {
  std::string sql;
  std::vector<std::string> parameters;  ///< as cells
  records::SchemaPtr schema;            ///< of the result
};

/// If the schema has no fields, as when there are no records to infer one from, every name is a column of nulls. Throws
/// Error.
Translation translate(std::string_view query, const Inputs& inputs, const std::vector<TableSchema>& tables);

}  // namespace sluice::query_module::sql
