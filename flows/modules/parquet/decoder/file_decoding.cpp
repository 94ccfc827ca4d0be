#include <algorithm>
#include <unordered_map>

#include <duckdb/common/types/vector_cache.hpp>
#include <parquet_reader.hpp>

#include <sluice/flows/modules/parquet/channel.hpp>
#include <sluice/flows/modules/parquet/decoder/file_decoding.hpp>
#include <sluice/flows/modules/parquet/decoder/page_checks.hpp>
#include <sluice/flows/modules/parquet/duckdb_instance.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::parquet_module {
namespace {

/// Decoded rows keep their pages in memory, so fewer are decoded at once if they are large.
constexpr std::int64_t batch_bytes = mebibytes(4).bytes;

/// A text this long is sent once in a batch, however many rows have it from a dictionary.
constexpr std::size_t shared_text_bytes = 256;

void list_leaves(const duckdb::ParquetColumnSchema& column, std::vector<const duckdb::ParquetColumnSchema*>& leaves) {
  if (column.children.empty()) leaves.push_back(&column);
  for (const duckdb::ParquetColumnSchema& child : column.children) list_leaves(child, leaves);
}

duckdb::ParquetReader open_reader(const Content& content, thrift::FileMetaData footer) {
  duckdb::ClientContext& context = duckdb_context();
  const duckdb::OpenFileInfo file = duckdb_file(content);
  duckdb::CachingFileSystem files = duckdb::CachingFileSystem::Get(context);
  return {context, file, duckdb::ParquetOptions(),
          duckdb::make_shared_ptr<duckdb::ParquetFileMetadataCache>(
              duckdb::make_uniq<thrift::FileMetaData>(std::move(footer)),
              *files.OpenFile(file, duckdb::FileFlags::FILE_FLAGS_READ), nullptr, 0)};
}

/// The content must outlive it.
class BatchDecoder {
 public:
  BatchDecoder(const Content& content, thrift::FileMetaData footer)
      : content_(content),
        reader_(open_reader(content, std::move(footer))),
        cache_(reader_.allocator, reader_.root_schema->type),
        rows_(cache_) {
    list_leaves(*reader_.root_schema, leaves_);
    reader_.InitializeScan(duckdb_context(), state_, {});
  }

  /// Decodes the next batch into rows(), and returns its size, which is zero at the end.
  std::size_t decode() {
    while (rows_left_ == 0) {
      if (next_group_ == reader_.NumRowGroups()) return 0;
      begin_row_group();
    }
    const std::int64_t most = std::clamp<std::int64_t>(batch_bytes / row_bytes_, 1, STANDARD_VECTOR_SIZE);
    const auto count = static_cast<std::size_t>(std::min(rows_left_, most));
    rows_.ResetFromCache(cache_);
    if (read(*state_.root_reader, count, rows_) != count) throw Error("a column has fewer rows than its row group");
    rows_left_ -= static_cast<std::int64_t>(count);
    return count;
  }

  duckdb::Vector& rows() { return rows_; }

  /// The mean size of a row in the current row group, before compression.
  std::uint64_t row_bytes() const { return static_cast<std::uint64_t>(row_bytes_); }

 private:
  std::size_t read(duckdb::ColumnReader& column, std::size_t count, duckdb::Vector& vector) {
    state_.define_buf.zero();
    state_.repeat_buf.zero();
    return column.Read(count, state_.define_buf.ptr, state_.repeat_buf.ptr, vector);
  }

  void begin_row_group() {
    const std::size_t index = next_group_++;
    const thrift::RowGroup& group = reader_.GetFileMetadata()->row_groups[index];
    rows_left_ = group.num_rows;
    if (rows_left_ == 0) return;
    if (group.columns.size() != leaves_.size()) throw Error("a row group does not have the columns of the schema");
    row_bytes_ = 1;
    for (const duckdb::ParquetColumnSchema* leaf : leaves_) {
      const thrift::ColumnMetaData& chunk = group.columns[leaf->column_index].meta_data;
      try {
        check_chunk(*leaf, index, group);
      } catch (const Error& error) {
        throw Error("the column {} of row group {}: {}", quote(duckdb::StringUtil::Join(chunk.path_in_schema, ".")),
                    index + 1, error.what());
      }
      row_bytes_ += std::clamp<std::int64_t>(chunk.total_uncompressed_size / rows_left_, 1, batch_bytes);
    }
    state_.root_reader->InitializeRead(index, group.columns, *state_.thrift_file_proto);
  }

  void check_chunk(const duckdb::ParquetColumnSchema& leaf, std::size_t index, const thrift::RowGroup& group) {
    const thrift::ColumnMetaData& chunk = group.columns[leaf.column_index].meta_data;
    const bool is_in_list = leaf.max_repeat > 0;
    if (is_in_list ? chunk.num_values < group.num_rows : chunk.num_values != group.num_rows) {
      throw Error("it has {} values for {} rows", chunk.num_values, group.num_rows);
    }
    check_pages(content_, chunk);
    if (!is_in_list) return;

    // If the first value continued a list, DuckDB would add it to one that lies before its buffer.
    const duckdb::unique_ptr<duckdb::ColumnReader> column = duckdb::ColumnReader::CreateReader(reader_, leaf);
    column->InitializeRead(index, group.columns, *state_.thrift_file_proto);
    duckdb::Vector first(leaf.type);
    read(*column, 1, first);
    if (*state_.repeat_buf.ptr != 0) throw Error("it begins in the middle of a list");
  }

  const Content& content_;
  duckdb::ParquetReader reader_;
  duckdb::ParquetReaderScanState state_;
  duckdb::VectorCache cache_;
  duckdb::Vector rows_;
  std::vector<const duckdb::ParquetColumnSchema*> leaves_;
  std::size_t next_group_ = 0;
  std::int64_t rows_left_ = 0;  ///< in the current row group
  std::int64_t row_bytes_ = 1;
};

void put_texts(const duckdb::UnifiedVectorFormat& format, std::size_t count, std::string& out) {
  put_number(count * sizeof(CellRange), out);
  const std::size_t cells = out.size();
  out.resize(cells + count * sizeof(CellRange) + sizeof(std::uint64_t));
  const std::size_t texts = out.size();
  std::unordered_map<std::size_t, std::uint64_t> offsets;
  for (std::size_t row = 0; row < count; ++row) {
    const std::size_t index = format.sel->get_index(row);
    if (!format.validity.RowIsValid(index)) continue;
    const duckdb::string_t& text = duckdb::UnifiedVectorFormat::GetData<duckdb::string_t>(format)[index];
    const std::uint64_t end = out.size() - texts;
    const bool may_share = text.GetSize() >= shared_text_bytes;
    const CellRange cell{may_share ? offsets.try_emplace(index, end).first->second : end, text.GetSize()};
    if (cell.offset == end) out.append(text.GetData(), cell.size);
    std::memcpy(&out[cells + row * sizeof cell], &cell, sizeof cell);
  }
  const std::uint64_t size = out.size() - texts;
  std::memcpy(&out[texts - sizeof size], &size, sizeof size);
}

void put_column(duckdb::Vector& vector, std::size_t count, std::string& out) {
  static_assert(sizeof(duckdb::list_entry_t) == sizeof(CellRange));
  const duckdb::PhysicalType type = vector.GetType().InternalType();
  if (type != duckdb::PhysicalType::VARCHAR && type != duckdb::PhysicalType::STRUCT) vector.Flatten(count);
  duckdb::UnifiedVectorFormat format;
  vector.ToUnifiedFormat(count, format);
  put_number(count, out);
  const std::size_t flags = out.size();
  out.append(count, 1);
  for (std::size_t row = 0; row < count && !format.validity.AllValid(); ++row) {
    if (!format.validity.RowIsValid(format.sel->get_index(row))) out[flags + row] = 0;
  }
  if (type == duckdb::PhysicalType::VARCHAR) return put_texts(format, count, out);

  const std::size_t bytes = count * duckdb::GetTypeIdSize(type);
  put_number(bytes, out);
  out.append(reinterpret_cast<const char*>(format.data), bytes);
  put_number(0, out);
  if (type == duckdb::PhysicalType::LIST) {
    put_column(duckdb::ListVector::GetEntry(vector), duckdb::ListVector::GetListSize(vector), out);
  } else if (type == duckdb::PhysicalType::STRUCT) {
    for (const auto& field : duckdb::StructVector::GetEntries(vector)) put_column(*field, count, out);
  }
}

}  // namespace

void decode_file(const Content& content, thrift::FileMetaData footer,
                 const std::function<void(std::string_view)>& take) {
  BatchDecoder decoder(content, std::move(footer));
  std::string batch;
  for (std::size_t count = decoder.decode(); count > 0; count = decoder.decode()) {
    batch.clear();
    put_number(decoder.row_bytes(), batch);
    put_column(decoder.rows(), count, batch);
    if (batch.size() > max_message_bytes) {
      throw Error("{} of its rows take more than {}", count, to_text(ByteSize{max_message_bytes}));
    }
    take(batch);
  }
}

}  // namespace sluice::parquet_module
