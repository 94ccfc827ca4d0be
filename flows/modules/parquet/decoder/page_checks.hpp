#pragma once

// Checks what DuckDB takes on trust. It verifies no checksum, and compares neither the counts in the footer nor the
// sizes in the header of a page with each other.

#include <sluice/flows/modules/parquet/metadata.hpp>

namespace sluice::parquet_module {

/// Throws Error if a page of the column chunk is damaged, is too large, or has a codec that cannot be read.
void check_pages(const Content& content, const thrift::ColumnMetaData& chunk);

}  // namespace sluice::parquet_module
