#include <algorithm>

#include <sluice/flows/modules/parquet/read/batch_values.hpp>
#include <sluice/flows/modules/parquet/read/parquet_parser.hpp>

namespace sluice::parquet_module {
namespace {

/// The decoder gets this much of the content unasked, which is all of a small file.
constexpr std::uint64_t first_bytes = kibibytes(128).bytes;

std::uint64_t checked_row_count(const thrift::FileMetaData& footer) {
  std::uint64_t rows = 0;
  for (const thrift::RowGroup& group : footer.row_groups) {
    if (group.num_rows < 0) throw Error("a row group claims {} rows", group.num_rows);
    rows += static_cast<std::uint64_t>(group.num_rows);
  }
  // Some writers leave the total at zero.
  if (footer.num_rows != 0 && static_cast<std::uint64_t>(footer.num_rows) != rows) {
    throw Error("its footer claims {} rows, and its row groups {}", footer.num_rows, rows);
  }
  return rows;
}

class ParquetParser final : public records::RecordParser {
 public:
  ParquetParser(Content content, thrift::FileMetaData footer, DecoderPool& decoders)
      : content_(std::move(content)),
        decoders_(decoders),
        root_(take_file_schema(footer)),
        row_count_(checked_row_count(footer)),
        values_(root_) {
    if (row_count_ > 0 && root_.children.empty()) throw Error("it has rows, and no columns");
    write_footer(footer, footer_);
  }

  bool next(records::Record& record) override {
    if (count_ == row_count_) return false;
    try {
      if (count_ >= received_) next_batch();
      record.fields = values_.at(values_.size() - (received_ - count_), record.arena);
    } catch (const Error& error) {
      throw Error("the content cannot be read as Parquet at record {}: {}", count_ + 1, error.what());
    }
    ++count_;
    progress_ += row_bytes_;
    return true;
  }

  std::uint64_t progress() const override { return progress_; }
  std::string location() const override { return {}; }
  records::SchemaPtr own_schema() override { return root_.type.record; }

 private:
  /// A decoder that ends may have been killed, or have been damaged by an earlier file. So a new one gets a try before
  /// this file is blamed.
  void next_batch() {
    if (!receive_batch(decoder_ ? std::move(decoder_) : decoders_.take()) &&
        !receive_batch(std::make_unique<DecoderProcess>())) {
      throw Error("a page made its decoder crash, so it is probably damaged");
    }
  }

  void open(const DecoderProcess& decoder) const {
    std::string request;
    put_number(content_.size(), request);
    put_number(footer_.size(), request);
    request.append(footer_).append(content_.part(0, first_bytes).text());
    send_message(decoder.socket(), MessageKind::open, request);
  }

  /// Receives the batch that has the next record, or returns false if the decoder has ended. Unless it succeeds, the
  /// next call starts from the file's first batch.
  bool receive_batch(std::unique_ptr<DecoderProcess> decoder) try {
    std::uint64_t received = std::exchange(received_, 0);
    if (received == 0) open(*decoder);
    while (received <= count_) {
      if (receive(*decoder, batch_) != MessageKind::rows) return false;
      std::string_view in = batch_;
      row_bytes_ = take_number(in);
      values_.take(in);
      received += values_.size();
    }
    if (received < row_count_) {
      decoder_ = std::move(decoder);
    } else {
      std::string nothing;
      if (receive(*decoder, nothing) != MessageKind::end) return false;
      decoders_.give_back(std::move(decoder));
    }
    received_ = received;
    return true;
  } catch (const ChannelClosed&) {
    return false;
  }

  /// Answers the decoder's requests for bytes, until it sends anything else.
  MessageKind receive(const DecoderProcess& decoder, std::string& payload) const {
    for (;;) {
      const MessageKind kind = receive_message(decoder.socket(), payload);
      if (kind == MessageKind::error) throw Error(payload);
      if (kind != MessageKind::read) return kind;
      std::string_view in = payload;
      const std::uint64_t offset = take_number(in);
      const Content part = content_.part(offset, std::min(take_number(in), max_message_bytes));
      payload.resize(part.size());
      part.read(0, payload);
      send_message(decoder.socket(), MessageKind::bytes, payload);
    }
  }

  Content content_;
  DecoderPool& decoders_;
  ReadColumn root_;
  std::string footer_;
  std::uint64_t row_count_;

  std::unique_ptr<DecoderProcess> decoder_;  ///< from the first batch until the last
  std::string batch_;
  BatchValues values_;
  std::uint64_t received_ = 0;  ///< the rows up to the end of the batch
  std::uint64_t count_ = 0;
  std::uint64_t row_bytes_ = 0;
  std::uint64_t progress_ = 0;
};

}  // namespace

std::unique_ptr<records::RecordParser> parquet_parser(const Content& content, DecoderPool& decoders) {
  try {
    return std::make_unique<ParquetParser>(content, read_footer(content), decoders);
  } catch (const Error& error) {
    throw Error("the content cannot be read as Parquet: {}", error.what());
  }
}

}  // namespace sluice::parquet_module
