#pragma once

// Parquet's metadata: the footer and the headers of pages, as the Thrift structures that DuckDB's library defines.

#include <cstdint>
#include <string>
#include <string_view>

#include <parquet_types.h>

#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::parquet_module {

namespace thrift = duckdb_parquet;

/// A file begins with this. It ends with its footer, the footer's size in four bytes, and this again.
inline constexpr std::string_view magic = "PAR1";
inline constexpr std::size_t trailer_bytes = 8;

/// The size of the footer, from a file's last `trailer_bytes`.
std::uint32_t footer_size(std::string_view trailer);

/// Parses the structure at the start of the bytes, and returns its size. Throws Error.
std::size_t parse_thrift(std::string_view bytes, duckdb_apache::thrift::TBase& structure);

void print_thrift(const duckdb_apache::thrift::TBase& structure, std::string& out);

/// Throws Error if the content is not a whole Parquet file, or is encrypted.
thrift::FileMetaData read_footer(const Content& content);

/// Appends the footer and the trailer.
void write_footer(const thrift::FileMetaData& footer, std::string& out);

}  // namespace sluice::parquet_module
