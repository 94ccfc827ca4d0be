#pragma once

// DuckDB is given decimals, dates, times and timestamps as the integers or bytes that Parquet stores them in, because
// it lacks some of these types: a timestamp in UTC with milliseconds, for one. The footer gets their annotations
// afterwards.

#include <sluice/flows/modules/parquet/metadata.hpp>

namespace sluice::parquet_module {

class ColumnBuffer;

/// Adds the logical types of the columns to the footer that DuckDB wrote for them.
void annotate(const ColumnBuffer& columns, thrift::FileMetaData& footer);

}  // namespace sluice::parquet_module
