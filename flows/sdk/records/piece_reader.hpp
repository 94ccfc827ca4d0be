#pragma once

// Parses pieces of one content on several threads. RecordSource uses it for a parser that is also a CuttableParser.
//
// Only a parser that has read all that comes before can know where a record begins, so each cut is a guess. The main
// parser checks it: it passes over a piece only if it stands just where that piece begins, and the piece was read to
// its end without a fault. It reads any other piece itself. So the records and errors are always those of one pass.

#include <cstdint>
#include <memory>
#include <optional>

#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/sdk/records/piece_consumer.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::records {

/// Cuts the content that lies ahead of a parser. Called from several threads at once, while that parser moves on.
class ContentCutter {
 public:
  virtual ~ContentCutter() = default;

  /// A guess at an offset between `from` and `limit` that CuttableParser::offset() will return. It may throw.
  virtual std::optional<std::uint64_t> find_cut(std::uint64_t from, std::uint64_t limit) const = 0;

  /// A parser for the records between two cuts. It throws unless the last of them ends at `end`, and wherever it cannot
  /// tell what the main parser would do. Nobody sees its messages.
  virtual std::unique_ptr<RecordParser> parser(std::uint64_t start, std::uint64_t end) const = 0;
};

/// A second base for a RecordParser whose format can be read from the middle.
class CuttableParser {
 public:
  virtual ~CuttableParser() = default;

  /// Where in the content it will go on, after the last record.
  virtual std::uint64_t offset() const = 0;

  /// Null if the content cannot be cut from here on.
  virtual std::unique_ptr<ContentCutter> cutter() const = 0;

  /// `piece` comes from the last cutter(), began at offset(), and has returned all its records. Whether this parser
  /// would return the same.
  virtual bool agrees_with(const RecordParser& /*piece*/) const { return true; }

  /// Goes to the end of such a piece, as if it had read its records.
  virtual void pass_over(const RecordParser& piece) = 0;
};

/// Not thread-safe.
class PieceReader {
 public:
  /// Cutting smaller content would gain nothing.
  static constexpr std::uint64_t min_content_bytes = kibibytes(256).bytes;

  PieceReader(CuttableParser& parser, std::uint64_t content_bytes, Executor& executor);

  /// Whether read() is worth a call. After a piece was given up, it is not until the parser has read that piece.
  bool is_ready() const { return parser_.offset() >= resume_offset_; }

  /// Reads the next few megabytes, and returns how many records were in the pieces that it committed. Returns nothing
  /// if the parser or the factory allows no pieces, or if they keep being given up. Throws what PieceConsumer::commit()
  /// throws.
  std::optional<std::uint64_t> read(const PieceConsumerFactory& make_consumer);

 private:
  CuttableParser& parser_;
  std::uint64_t content_bytes_;
  Executor& executor_;
  std::uint64_t piece_bytes_;
  std::uint64_t resume_offset_ = 0;
  std::uint64_t pause_bytes_ = 0;  ///< doubles for as long as pieces keep being given up
};

/// Shows `visit` the records of a short stretch of the content from about `from` on, as far as they can be read. They
/// may not be real records, since the cut is not checked.
void sample_piece(const ContentCutter& cutter, std::uint64_t from, std::uint64_t content_bytes,
                  const std::function<void(Record&)>& visit);

}  // namespace sluice::records
