#include <algorithm>
#include <bit>
#include <map>

#include <parquet_writer.hpp>

#include <sluice/flows/modules/parquet/duckdb_instance.hpp>
#include <sluice/flows/modules/parquet/write/annotations.hpp>
#include <sluice/flows/modules/parquet/write/column_buffer.hpp>
#include <sluice/flows/modules/parquet/write/file_encoder.hpp>

namespace sluice::parquet_module {
namespace {

using duckdb::FlatVector;
using duckdb::LogicalType;
using Layout = ColumnBuffer::Layout;

// DuckDB's own defaults.
constexpr std::uint64_t max_dictionary_bytes = gibibytes(1).bytes;
constexpr std::int64_t zstd_level = 3;

/// The one file that it opens is a string.
class StringFileSystem final : public duckdb::FileSystem {
 public:
  duckdb::unique_ptr<duckdb::FileHandle> OpenFile(const std::string& path, duckdb::FileOpenFlags flags,
                                                  duckdb::optional_ptr<duckdb::FileOpener> /*opener*/) override {
    return duckdb::make_uniq<Handle>(*this, path, flags);
  }

  std::int64_t Write(duckdb::FileHandle& /*handle*/, void* buffer, std::int64_t size) override {
    bytes_.append(static_cast<const char*>(buffer), static_cast<std::size_t>(size));
    return size;
  }

  std::string GetName() const override { return "new content"; }

  std::string& bytes() { return bytes_; }

 private:
  struct Handle final : duckdb::FileHandle {
    using FileHandle::FileHandle;
    void Close() override {}
  };

  std::string bytes_;
};

thrift::CompressionCodec::type codec_named(const std::string& name) {
  using Codec = thrift::CompressionCodec;
  static const std::map<std::string, Codec::type> codecs{{"UNCOMPRESSED", Codec::UNCOMPRESSED},
                                                         {"SNAPPY", Codec::SNAPPY},
                                                         {"GZIP", Codec::GZIP},
                                                         {"BROTLI", Codec::BROTLI},
                                                         {"ZSTD", Codec::ZSTD},
                                                         {"LZ4_RAW", Codec::LZ4_RAW}};
  return codecs.at(name);
}

LogicalType duckdb_type(const ColumnBuffer& column) {
  const std::vector<ColumnBuffer>& children = column.children();
  switch (column.layout()) {
    case Layout::boolean:
      return duckdb::LogicalTypeId::BOOLEAN;
    case Layout::int32:
      return duckdb::LogicalTypeId::INTEGER;
    case Layout::int64:
      return duckdb::LogicalTypeId::BIGINT;
    case Layout::float32:
      return duckdb::LogicalTypeId::FLOAT;
    case Layout::float64:
      return duckdb::LogicalTypeId::DOUBLE;
    case Layout::text:
      return duckdb::LogicalTypeId::VARCHAR;
    case Layout::bytes:
      return duckdb::LogicalTypeId::BLOB;
    case Layout::list:
      return LogicalType::LIST(duckdb_type(children.front()));
    case Layout::map:
      return LogicalType::MAP(duckdb_type(children.front()));
    default: {
      duckdb::child_list_t<LogicalType> fields;
      for (const ColumnBuffer& child : children) fields.emplace_back(child.name(), duckdb_type(child));
      return LogicalType::STRUCT(std::move(fields));
    }
  }
}

template <class Cell, class Make>
void fill_cells(duckdb::Vector& vector, std::size_t from, std::size_t count, const Make& make) {
  Cell* const cells = FlatVector::GetData<Cell>(vector);
  for (std::size_t index = 0; index < count; ++index) cells[index] = make(from + index);
}

template <class Cell, class Bits>
void fill_numbers(duckdb::Vector& vector, const ColumnBuffer& column, std::size_t from, std::size_t count) {
  fill_cells<Cell>(vector, from, count,
                   [&](std::size_t row) { return std::bit_cast<Cell>(static_cast<Bits>(column.cell(row))); });
}

/// Fills a flat vector that has room with some rows of the column. Its texts point into the column.
void fill(duckdb::Vector& vector, const ColumnBuffer& column, std::size_t from, std::size_t count) {
  duckdb::ValidityMask& validity = FlatVector::Validity(vector);
  for (std::size_t index = 0; index < count; ++index) {
    if (!column.is_set(from + index)) validity.SetInvalid(index);
  }
  switch (column.layout()) {
    case Layout::boolean:
      return fill_cells<bool>(vector, from, count, [&](std::size_t row) { return column.cell(row) != 0; });
    case Layout::int32:
      return fill_numbers<std::int32_t, std::uint32_t>(vector, column, from, count);
    case Layout::int64:
      return fill_numbers<std::int64_t, std::uint64_t>(vector, column, from, count);
    case Layout::float32:
      return fill_numbers<float, std::uint32_t>(vector, column, from, count);
    case Layout::float64:
      return fill_numbers<double, std::uint64_t>(vector, column, from, count);
    case Layout::text:
    case Layout::bytes:
      return fill_cells<duckdb::string_t>(vector, from, count, [&](std::size_t row) {
        const std::string_view bytes = column.bytes(row);
        return duckdb::string_t(bytes.data(), static_cast<std::uint32_t>(bytes.size()));
      });
    case Layout::list:
    case Layout::map: {
      const std::size_t first = column.start(from);
      const std::size_t items = column.start(from + count) - first;
      fill_cells<duckdb::list_entry_t>(vector, from, count, [&](std::size_t row) {
        return duckdb::list_entry_t(column.start(row) - first, column.start(row + 1) - column.start(row));
      });
      duckdb::ListVector::Reserve(vector, items);
      duckdb::ListVector::SetListSize(vector, items);
      return fill(duckdb::ListVector::GetEntry(vector), column.children().front(), first, items);
    }
    case Layout::group:
      for (std::size_t index = 0; index < column.children().size(); ++index) {
        fill(*duckdb::StructVector::GetEntries(vector)[index], column.children()[index], from, count);
      }
  }
}

void write_rows(const ColumnBuffer& rows, const duckdb::vector<LogicalType>& types, duckdb::ParquetWriter& writer) {
  duckdb::ColumnDataCollection collection(duckdb_context(), types);
  duckdb::DataChunk chunk;
  chunk.Initialize(duckdb_context(), types);
  for (std::size_t from = 0; from < rows.size(); from += STANDARD_VECTOR_SIZE) {
    const std::size_t count = std::min<std::size_t>(rows.size() - from, STANDARD_VECTOR_SIZE);
    chunk.Reset();
    for (std::size_t index = 0; index < types.size(); ++index) {
      fill(chunk.data[index], rows.children()[index], from, count);
    }
    chunk.SetCardinality(count);
    collection.Append(chunk);
  }
  writer.Flush(collection);
}

/// DuckDB's dictionaries take -0.0 for the same value as 0.0.
bool has_negative_zero(const ColumnBuffer& column) {
  if (column.layout() != Layout::float32 && column.layout() != Layout::float64) {
    return std::ranges::any_of(column.children(), has_negative_zero);
  }
  const std::uint64_t sign = std::uint64_t{1} << (column.layout() == Layout::float32 ? 31U : 63U);
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column.cell(row) == sign) return true;
  }
  return false;
}

/// A whole file, with the rows as its only row group.
std::string encode_file(const ColumnBuffer& rows, const EncodingOptions& options) try {
  duckdb::vector<std::string> names;
  duckdb::vector<LogicalType> types;
  for (const ColumnBuffer& column : rows.children()) {
    names.push_back(column.name());
    types.push_back(duckdb_type(column));
  }
  const bool uses_dictionaries = options.uses_dictionaries && !has_negative_zero(rows);
  StringFileSystem file;
  duckdb::ParquetWriter writer(
      duckdb_context(), file, "content", types, std::move(names), codec_named(options.codec), duckdb::ChildFieldIDs(),
      /*kv_metadata=*/{}, /*encryption_config=*/nullptr,
      uses_dictionaries ? duckdb::optional_idx() : duckdb::optional_idx(0), max_dictionary_bytes,
      /*enable_bloom_filters=*/false, /*bloom_filter_false_positive_ratio=*/0.01, zstd_level,
      /*debug_use_openssl=*/false, options.uses_version_2 ? duckdb::ParquetVersion::V2 : duckdb::ParquetVersion::V1,
      duckdb::GeoParquetVersion::NONE);
  if (rows.size() > 0) write_rows(rows, types, writer);
  writer.Finalize();
  return std::move(file.bytes());
} catch (const std::exception& exception) {
  throw Error("the records cannot be written as Parquet: {}", duckdb_message(exception));
}

/// A file of DuckDB's, as the part of a larger file.
struct FilePart {
  /// `offset` is how many bytes come before it.
  FilePart(std::string file, std::uint64_t offset) : bytes(std::move(file)) {
    const std::size_t end = bytes.size() - trailer_bytes;
    const std::size_t start = end - footer_size(std::string_view(bytes).substr(end));
    parse_thrift(std::string_view(bytes).substr(start), footer);
    bytes.resize(start);
    if (offset == 0) return;

    bytes.erase(0, magic.size());
    const auto shift = static_cast<std::int64_t>(offset - magic.size());
    for (thrift::RowGroup& group : footer.row_groups) {
      group.file_offset += shift;
      for (thrift::ColumnChunk& column : group.columns) {
        column.meta_data.data_page_offset += shift;
        column.meta_data.dictionary_page_offset += shift;
      }
    }
  }

  std::string bytes;  ///< without the footer
  thrift::FileMetaData footer;
};

}  // namespace

std::string FileEncoder::add_row_group(const ColumnBuffer& rows) {
  FilePart part(encode_file(rows, options_), size_);
  print_thrift(part.footer.row_groups.front(), row_groups_);
  size_ += part.bytes.size();
  return std::move(part.bytes);
}

void FileEncoder::finish(const ColumnBuffer& rows, std::string& out) {
  FilePart last(encode_file(rows, options_), size_);
  out += last.bytes;
  thrift::FileMetaData& footer = last.footer;
  const auto last_groups = std::exchange(footer.row_groups, {});
  const std::string earlier = std::exchange(row_groups_, {});
  for (std::string_view rest = earlier; !rest.empty();) {
    rest.remove_prefix(parse_thrift(rest, footer.row_groups.emplace_back()));
    footer.num_rows += footer.row_groups.back().num_rows;
  }
  footer.row_groups.insert(footer.row_groups.end(), last_groups.begin(), last_groups.end());
  annotate(rows, footer);
  write_footer(footer, out);
}

}  // namespace sluice::parquet_module
