#pragma once

// The streaming CSV tokenizer under CSVReader and the CSV lookup services.

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/formats/csv/dialect.hpp>
#include <sluice/flows/formats/text_buffer.hpp>
#include <sluice/flows/records/value.hpp>

namespace sluice::formats::csv {

/// Splits content into rows of cells. It skips a byte order mark, comments, and rows that have only separators and
/// white space. Any call throws Error, with the line, if the content does not match the dialect or the character set.
/// Not thread-safe.
class Scanner {
 public:
  Scanner(Content content, Dialect dialect, const codecs::ContentCharset& charset);

  /// Reads the bytes from `start` to `end` of another scanner's content in the same way, as if a row began there, on
  /// line 0. Only if that one can_seek().
  Scanner(const Scanner& whole, std::uint64_t start, std::uint64_t end);

  /// Returns false at the end. The cells point into the arena or the buffer.
  bool next(records::Arena& arena);

  /// The buffer that the cells point into. The next call may overwrite it, unless the caller holds a reference to it.
  const std::shared_ptr<std::string>& buffer() const { return text_.memory(); }

  /// The cells of the current row. A null is an empty cell.
  const std::vector<std::string_view>& cells() const { return cells_; }

  /// Where the row begins, from 1.
  std::uint64_t line() const { return line_; }
  std::uint64_t progress() const { return std::max(text_.bytes_read(), bytes_before_seek_); }

  const Content& content() const { return text_.content(); }
  bool can_seek() const { return !text_.is_transcoded() && ends_by_line_; }

  /// If can_seek(): where in the content the current row ends.
  std::uint64_t offset() const { return text_.bytes_read() - static_cast<std::uint64_t>(end_ - at_); }

  /// Goes to the end of a piece that began at offset(), and whose next() has returned false.
  void pass_over(const Scanner& piece);

  /// The current row as it is written, without the line break after it.
  std::string_view row_text() const;

  /// After next() has thrown: makes the row end with the line that has the fault, so that next() can go on.
  void skip_bad_row();

  /// Whether the content ends in this row, with no line break after it.
  bool is_row_unended() const { return is_unended_; }

  /// How many cells most of the first rows have, after `header_rows`. It reads them anew.
  std::size_t usual_cell_count(std::size_t header_rows) const;

  /// Whether the separator was detected from the first row.
  bool has_found_separator() const { return has_found_separator_; }

  /// A hint to append to an error message if another character seems to separate the row's cells. Otherwise empty.
  std::string separator_advice() const;
  /// The same if it seems to have backslashes as escapes.
  std::string escape_advice() const;

 private:
  enum class Stop { separator, row_end, more_needed };

  void mark_special_bytes();
  void fill();
  void skip_top_lines();
  Stop pass_line();
  void find_separator();
  bool scan_row(records::Arena& arena);
  bool scan_simple_cells();
  Stop scan_plain(records::Arena& arena);
  Stop scan_quoted(records::Arena& arena);
  std::optional<Stop> take_stop();
  void add_cell(std::string_view raw, bool has_marks, bool is_quoted, records::Arena& arena);
  void pass_escape();

  bool is_at(const std::string& mark) const {
    return !mark.empty() && *at_ == mark.front() && (mark.size() == 1 || std::string_view(at_, end_).starts_with(mark));
  }
  /// Whether the next token may continue past the end of the buffer.
  bool needs_more_input() const { return at_ >= safe_end_ && !text_.has_read_all(); }
  [[noreturn]] void fail(std::string_view problem) const;

  TextBuffer text_;
  Dialect dialect_;
  bool ends_by_line_;
  bool has_found_separator_ = false;
  std::array<bool, 256> is_special_{};

  const char* row_ = text_.memory()->data();
  const char* at_ = row_;
  const char* safe_end_ = row_;
  const char* end_ = row_;

  std::vector<std::string_view> cells_;
  bool has_content_ = false;
  bool is_unended_ = false;
  std::uint64_t line_ = 1;
  std::uint64_t breaks_ = 0;  ///< in the row
  std::uint64_t bytes_before_seek_ = 0;
  std::string plain_;
};

}  // namespace sluice::formats::csv
