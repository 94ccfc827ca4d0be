#pragma once

// Reads the records of a Parquet file. It interprets the footer and the values, and has a decoder do the rest.

#include <memory>

#include <sluice/flows/modules/parquet/read/decoder_pool.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::parquet_module {

/// Reads the footer. The pool must outlive the parser. Throws Error.
std::unique_ptr<records::RecordParser> parquet_parser(const Content& content, DecoderPool& decoders);

}  // namespace sluice::parquet_module
