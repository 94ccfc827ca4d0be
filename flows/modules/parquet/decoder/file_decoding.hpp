#pragma once

// Has DuckDB decode the rows of a file, with one page of each column in memory.

#include <functional>
#include <string_view>

#include <sluice/flows/modules/parquet/metadata.hpp>

namespace sluice::parquet_module {

/// Calls `take` with each batch of rows, as the payload of MessageKind::rows. The footer must have columns. Throws
/// Error, and DuckDB's exceptions.
void decode_file(const Content& content, thrift::FileMetaData footer,
                 const std::function<void(std::string_view)>& take);

}  // namespace sluice::parquet_module
