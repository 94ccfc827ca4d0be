#pragma once

// Has DuckDB encode and compress row groups, and joins them into a file.

#include <cstdint>
#include <string>

namespace sluice::parquet_module {

class ColumnBuffer;

struct EncodingOptions {
  std::string codec;  ///< as Parquet names it, such as `SNAPPY`
  bool uses_dictionaries = true;
  bool uses_version_2 = false;
};

/// One file. It keeps only the metadata of its row groups, serialized, since thousands may be open. One thread uses it
/// at a time. Any call may throw Error.
class FileEncoder {
 public:
  /// The options must outlive it.
  explicit FileEncoder(const EncodingOptions& options) : options_(options) {}

  /// Returns the next bytes of the file. There must be at least one row.
  std::string add_row_group(const ColumnBuffer& rows);

  /// Appends the rest of the file: these rows, if there are any, and the footer.
  void finish(const ColumnBuffer& rows, std::string& out);

 private:
  const EncodingOptions& options_;
  std::uint64_t size_ = 0;
  std::string row_groups_;
};

}  // namespace sluice::parquet_module
