#include <algorithm>
#include <atomic>
#include <future>
#include <optional>

#include <sluice/flows/modules/parquet/write/column_buffer.hpp>
#include <sluice/flows/modules/parquet/write/parquet_printer.hpp>

namespace sluice::parquet_module {
namespace {

/// A row group this large is encoded on another thread, while the records of the next are gathered. That takes
/// twice the memory, so it is done only while no other printer is open.
constexpr std::size_t background_bytes = mebibytes(2).bytes;

/// A printer's part of the memory for records that are not encoded yet. All printers of the process share about two
/// full row groups, so the memory does not grow with the number of outputs that are open.
class MemoryShare {
 public:
  explicit MemoryShare(ByteSize row_group_size) : row_group_bytes_(row_group_size.bytes) { ++open_count(); }
  MemoryShare(const MemoryShare&) = delete;
  MemoryShare& operator=(const MemoryShare&) = delete;
  ~MemoryShare() {
    release();
    --open_count();
  }

  static bool is_only_one() { return open_count() == 1; }

  /// Returns whether the row group should end now.
  bool add(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ >= row_group_bytes_) return true;
    if (bytes_ - counted_bytes_ < step_bytes) return false;
    const std::size_t added = bytes_ - std::exchange(counted_bytes_, bytes_);
    const std::size_t budget = 2 * std::max(row_group_bytes_, default_row_group_size.bytes);
    return (total_bytes() += added) > budget && bytes_ >= budget / open_count();
  }

  /// Returns the bytes that it held.
  std::size_t release() {
    total_bytes() -= std::exchange(counted_bytes_, 0);
    return std::exchange(bytes_, 0);
  }

 private:
  /// The shared total is updated in steps. No row group ends early below this size, since its metadata would take much
  /// of what that saves.
  static constexpr std::size_t step_bytes = kibibytes(16).bytes;

  static std::atomic<std::size_t>& open_count() {
    static std::atomic<std::size_t> count;
    return count;
  }
  static std::atomic<std::size_t>& total_bytes() {
    static std::atomic<std::size_t> bytes;
    return bytes;
  }

  std::uint64_t row_group_bytes_;
  std::size_t bytes_ = 0;
  std::size_t counted_bytes_ = 0;
};

class ParquetPrinter final : public records::RecordPrinter {
 public:
  ParquetPrinter(const records::SchemaPtr& schema, ByteSize row_group_size, const EncodingOptions& options,
                 const records::ValueFormats& formats)
      : type_{.kind = records::TypeKind::record, .record = schema},
        formats_(formats),
        rows_(ColumnBuffer::of_records(type_)),
        share_(std::in_place, row_group_size),
        encoder_(options) {}

  void print(const records::Record& record, std::string& out) override {
    arena_.clear();
    if (share_->add(rows_.add_record(record.fields, {formats_, arena_}))) end_row_group(out);
  }

  void end(std::string& out) override {
    await_encoding(out);
    encoder_.finish(std::exchange(rows_, ColumnBuffer::of_records(type_)), out);
    share_.reset();
    encoded_rows_.reset();
  }

  std::string mime_type() const override { return "application/parquet"; }

 private:
  void end_row_group(std::string& out) {
    await_encoding(out);
    if (share_->release() < background_bytes || !MemoryShare::is_only_one()) {
      encoded_rows_.reset();
      out += encoder_.add_row_group(std::exchange(rows_, ColumnBuffer::of_records(type_)));
      return;
    }
    if (!encoded_rows_) encoded_rows_ = std::make_unique<ColumnBuffer>(ColumnBuffer::of_records(type_));
    std::swap(rows_, *encoded_rows_);
    rows_.truncate(0);
    encoding_ = std::async(std::launch::async, [this] { return encoder_.add_row_group(*encoded_rows_); });
  }

  void await_encoding(std::string& out) {
    if (encoding_.valid()) out += encoding_.get();
  }

  records::Type type_;
  const records::ValueFormats& formats_;
  records::Arena arena_;
  ColumnBuffer rows_;
  std::optional<MemoryShare> share_;  ///< until the file ends
  FileEncoder encoder_;
  std::unique_ptr<ColumnBuffer> encoded_rows_;  ///< what the other thread has, or last had
  std::future<std::string>
      encoding_;  ///< declared last, since its destructor waits for the thread that uses the others
};

}  // namespace

std::unique_ptr<records::RecordPrinter> parquet_printer(const records::SchemaPtr& schema, ByteSize row_group_size,
                                                        const EncodingOptions& options,
                                                        const records::ValueFormats& formats) {
  return std::make_unique<ParquetPrinter>(schema, row_group_size, options, formats);
}

}  // namespace sluice::parquet_module
