#pragma once

// Prints records as a Parquet file, a row group at a time.

#include <memory>

#include <sluice/flows/modules/parquet/write/file_encoder.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::parquet_module {

inline constexpr ByteSize default_row_group_size = mebibytes(16);

/// A row group ends when its values take `row_group_size` in memory, or sooner if many printers are open. The options
/// and the formats must outlive the printer. Throws Error if Parquet cannot describe the schema.
std::unique_ptr<records::RecordPrinter> parquet_printer(const records::SchemaPtr& schema, ByteSize row_group_size,
                                                        const EncodingOptions& options,
                                                        const records::ValueFormats& formats);

}  // namespace sluice::parquet_module
