#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/codecs/content_charset.hpp>
#include <sluice/flows/formats/csv/dialect.hpp>
#include <sluice/flows/model/content.hpp>
#include <sluice/flows/records/value.hpp>

namespace sluice::formats::csv {

/// Cuts content into rows of cells. It passes over a byte order mark, comments, and rows that have only separators and
/// white space. Any call throws Error, with the line, for content that is not in the dialect or the character set.
class Scanner {
 public:
  Scanner(Content content, Dialect dialect, const codecs::ContentCharset& charset);

  /// Returns false at the end. The cells point into the arena or the buffer.
  bool next(records::Arena& arena);

  /// The next call may overwrite it, unless it is shared.
  const std::shared_ptr<std::string>& buffer() const { return buffer_; }

  /// A null is empty.
  const std::vector<std::string_view>& cells() const { return cells_; }

  /// Where the row begins, from 1.
  std::uint64_t line() const { return line_; }
  std::uint64_t progress() const { return offset_; }

  /// Whether the content ends in this row, with no line break after it.
  bool is_row_unended() const { return is_unended_; }

  /// How many cells most of the first rows have, after `header_rows`. It reads them anew.
  std::size_t usual_cell_count(std::size_t header_rows) const;

  /// Whether the separator is one that the first row showed.
  bool has_found_separator() const { return has_found_separator_; }

  /// If the row looks as though another character separates its cells, advice that ends a message. Else empty.
  std::string separator_advice() const;
  /// The same if it seems to have backslashes as escapes.
  std::string escape_advice() const;

 private:
  enum class Stop { separator, row_end, more_needed };

  void fill();
  void follow_byte_order_mark(std::string& bytes);
  void skip_top_lines();
  Stop pass_line();
  void find_separator();
  bool scan_row(records::Arena& arena);
  void scan_bare_cells();
  Stop scan_plain(records::Arena& arena);
  Stop scan_quoted(records::Arena& arena);
  std::optional<Stop> take_stop();
  void add_cell(std::string_view raw, bool has_marks, bool is_quoted, records::Arena& arena);
  void pass_escape();
  void check_text(std::string_view row) const;

  bool is_at(const std::string& mark) const {
    return !mark.empty() && *at_ == mark.front() && (mark.size() == 1 || std::string_view(at_, end_).starts_with(mark));
  }
  /// Whether what lies ahead may be cut short by the end of the buffer.
  bool is_starved() const { return at_ >= safe_end_ && offset_ < content_.size(); }
  [[noreturn]] void fail(std::string_view problem) const;

  Content content_;
  Dialect dialect_;
  std::string charset_;
  std::optional<Transcoder> transcoder_;
  bool ends_by_line_;
  bool has_found_separator_ = false;
  std::array<bool, 256> is_special_{};

  std::uint64_t offset_ = 0;
  std::string raw_;
  std::shared_ptr<std::string> buffer_ = std::make_shared<std::string>();
  const char* row_ = buffer_->data();
  const char* at_ = row_;
  const char* safe_end_ = row_;
  const char* end_ = row_;

  std::vector<std::string_view> cells_;
  bool has_content_ = false;
  bool is_unended_ = false;
  std::uint64_t line_ = 1;
  std::uint64_t breaks_ = 0;  ///< in the row
  std::string plain_;
};

}  // namespace sluice::formats::csv
