#pragma once

// A process's one instance of DuckDB. It runs no SQL and has no threads: the module calls its Parquet reader and writer
// directly. It has no file system but the contents that are passed to it here, so it can neither open nor make a file,
// nor load an extension.

#include <exception>
#include <string>

#include <sluice/flows/sdk/flowfiles.hpp>

namespace duckdb {
class ClientContext;
struct OpenFileInfo;
}  // namespace duckdb

namespace sluice::parquet_module {

/// Starts the instance on first use. Several threads may use the result at once.
duckdb::ClientContext& duckdb_context();

/// Names the content as a file that DuckDB can read. The content must outlive all that uses the result.
duckdb::OpenFileInfo duckdb_file(const Content& content);

/// The message of an exception from DuckDB, in one line, without its notes for DuckDB's own users.
std::string duckdb_message(const std::exception& exception);

}  // namespace sluice::parquet_module
