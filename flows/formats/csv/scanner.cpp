#include <algorithm>
#include <bit>
#include <utility>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/formats/csv/scanner.hpp>
#include <sluice/flows/records/schema.hpp>

namespace sluice::formats::csv {
namespace {

/// An escape and the character after it, at their longest.
constexpr std::size_t lookahead_bytes = 8;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

bool is_space(char c) { return static_cast<unsigned char>(c) <= ' ' && (c == ' ' || (c >= '\t' && c <= '\r')); }

std::string_view without_blanks(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

#ifdef __SSE2__
/// Finds, one after another, the bytes that may have a meaning in a dialect.
class StopFinder {
 public:
  StopFinder(const char* start, const char* end, const Dialect& dialect)
      : next_block_(start),
        end_(end),
        separators_(_mm_set1_epi8(dialect.separator[0])),
        quotes_(_mm_set1_epi8(dialect.quote[0])),
        escapes_(_mm_set1_epi8(dialect.escape[0])),
        row_ends_(_mm_set1_epi8(dialect.row_end[0])) {}

  /// Null near the end.
  [[gnu::always_inline]] const char* next() {
    for (; mask_ == 0; next_block_ += block_bytes) {
      if (end_ - next_block_ < block_bytes) return nullptr;
      mask_ = stops_in(next_block_) | stops_in(next_block_ + sizeof(__m128i)) << sizeof(__m128i);
    }
    return next_block_ - block_bytes + std::countr_zero(std::exchange(mask_, mask_ & (mask_ - 1)));
  }

 private:
  static constexpr std::ptrdiff_t block_bytes = 2 * sizeof(__m128i);

  unsigned stops_in(const char* block) const {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block));
    const __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8('\r')), bytes);
    return static_cast<unsigned>(_mm_movemask_epi8(_mm_or_si128(
        _mm_or_si128(_mm_or_si128(_mm_cmpeq_epi8(bytes, separators_), _mm_cmpeq_epi8(bytes, quotes_)), controls),
        _mm_or_si128(_mm_cmpeq_epi8(bytes, escapes_), _mm_cmpeq_epi8(bytes, row_ends_)))));
  }

  const char* next_block_;
  const char* end_;
  unsigned mask_ = 0;
  __m128i separators_;
  __m128i quotes_;
  __m128i escapes_;
  __m128i row_ends_;
};
#endif

}  // namespace

Scanner::Scanner(Content content, Dialect dialect, const codecs::ContentCharset& charset)
    : text_(std::move(content), charset),
      dialect_(std::move(dialect)),
      ends_by_line_(dialect_.row_end.find_first_not_of("\r\n") == std::string::npos) {
  mark_special_bytes();
  if (text_.has_read_all()) return;
  fill();
  skip_top_lines();
  if (dialect_.detects_separator) find_separator();
}

Scanner::Scanner(const Scanner& whole, std::uint64_t start, std::uint64_t end)
    : text_(whole.content().part(0, end), codecs::ContentCharset(whole.text_.charset())),
      dialect_(whole.dialect_),
      ends_by_line_(whole.ends_by_line_),
      has_found_separator_(whole.has_found_separator_),
      is_special_(whole.is_special_),
      line_(0) {
  text_.seek(start);
}

void Scanner::mark_special_bytes() {
  // A std::string ends in a zero byte, so marking zero as special stops every scan at the end of the buffer.
  for (const char c : {'\0', '\n', '\r', dialect_.separator[0], dialect_.escape[0], dialect_.row_end[0]}) {
    is_special_[static_cast<unsigned char>(c)] = true;
  }
}

void Scanner::pass_over(const Scanner& piece) {
  bytes_before_seek_ = progress();
  text_.seek(piece.offset());
  row_ = at_ = safe_end_ = end_;
  breaks_ += piece.line_;
}

void Scanner::fail(std::string_view problem) const { throw Error("line {}: {}", line_, problem); }

void Scanner::skip_top_lines() {
  for (; line_ <= dialect_.skipped_lines; ++line_) {
    for (at_ = row_; pass_line() == Stop::more_needed; at_ = row_) fill();
    if (at_ == row_) fail(fmt::format("it ends, though Skip Top Rows is {}", dialect_.skipped_lines));
    row_ = at_;
  }
  breaks_ = 0;
  // Detecting the separator needs whole rows.
  if (dialect_.skipped_lines > 0 && !text_.has_read_all()) fill();
  at_ = row_;
}

/// Keeps the row that has begun, and reads at least as much again.
void Scanner::fill() {
  const std::string_view row(row_, end_);
  if (row.size() >= records::max_record_size.bytes) {
    fail(fmt::format("the row is longer than {}; is a quote left open?", sluice::to_text(records::max_record_size)));
  }
  const std::string_view text = text_.fill(row);
  row_ = text.data();
  end_ = row_ + text.size();
  safe_end_ = end_ - std::min(buffer()->size(), lookahead_bytes + dialect_.row_end.size());
}

bool Scanner::next(records::Arena& arena) {
  do {
    line_ += std::exchange(breaks_, 0);
    row_ = at_;
    if (at_ == end_ && text_.has_read_all()) return false;
    while (!scan_row(arena)) fill();
    if (dialect_.is_verbatim && !row_text().empty()) return true;
    text_.check({row_, at_}, line_);
  } while (!has_content_);
  return true;
}

/// The fast path: takes cells for as long as each needs no trimming, and has no escape, no line break, and no quote but
/// a pair around it. Returns true if it has come to the end of the row.
bool Scanner::scan_simple_cells() {
#ifdef __SSE2__
  if (dialect_.separator.size() != 1 || dialect_.quote.size() > 1 || dialect_.null_text) return false;
  const char separator = dialect_.separator.front();
  const bool has_quote = !dialect_.quote.empty();
  const char quote = dialect_.quote[0];
  StopFinder stops(at_, safe_end_, dialect_);
  const char* start = at_;
  bool is_row_end = false;
  while (!is_row_end && cells_.size() < records::max_fields) {
    const char* end = stops.next();
    if (end == nullptr) break;
    std::string_view cell(start, end);
    const bool is_quoted = cell.empty() && has_quote && *end == quote;
    if (is_quoted) {
      do end = stops.next();
      while (end != nullptr && *end == separator);
      if (end == nullptr || *end != quote || stops.next() != end + 1) break;
      cell = {start + 1, end++};
    }
    if (!cell.empty() && (is_space(cell.front()) || is_space(cell.back()))) break;
    if (*end != separator) {
      end += end[0] == '\r' && end[1] == '\n' ? 1 : 0;
      if (*end != '\n' || !ends_by_line_) break;
      is_row_end = true;
      ++breaks_;
    }
    has_content_ |= is_quoted || !cell.empty();
    cells_.push_back(cell);
    start = end + 1;
  }
  at_ = start;
  return is_row_end;
#else
  return false;
#endif
}

/// Returns false if the row may go on past the buffer.
bool Scanner::scan_row(records::Arena& arena) {
  at_ = row_;
  cells_.clear();
  has_content_ = false;
  breaks_ = 0;
  if (needs_more_input()) return false;
  Stop stop = is_at(dialect_.comment) ? pass_line() : Stop::separator;
  while (stop == Stop::separator) {
    if (scan_simple_cells()) return true;
    if (cells_.size() == records::max_fields) fail(fmt::format("the row has more than {} cells", records::max_fields));
    const char* const start = at_;
    while (dialect_.trims_unquoted && is_blank(*at_) && !is_at(dialect_.separator)) ++at_;
    if (is_at(dialect_.quote)) {
      stop = scan_quoted(arena);
    } else {
      at_ = start;
      stop = scan_plain(arena);
    }
  }
  return stop == Stop::row_end;
}

/// Skips a separator or the end of a row, if it is at one.
inline std::optional<Scanner::Stop> Scanner::take_stop() {
  if (needs_more_input()) return Stop::more_needed;
  if (at_ == end_) {
    is_unended_ = true;
    return Stop::row_end;
  }
  if (is_at(dialect_.separator)) {
    at_ += dialect_.separator.size();
    return Stop::separator;
  }
  if (!ends_by_line_ && is_at(dialect_.row_end)) {
    at_ += dialect_.row_end.size();
    breaks_ += std::ranges::count(dialect_.row_end, '\n');
    return Stop::row_end;
  }
  if (*at_ != '\n' && *at_ != '\r') return std::nullopt;
  at_ += at_[0] == '\r' && at_[1] == '\n' ? 2 : 1;
  ++breaks_;
  return Stop::row_end;
}

Scanner::Stop Scanner::pass_line() {
  for (;;) {
    const std::optional<Stop> stop = take_stop();
    if (stop && stop != Stop::separator) return *stop;
    at_ += stop ? 0 : 1;
  }
}

std::string_view Scanner::row_text() const {
  std::string_view text(row_, at_);
  if (text.ends_with('\n')) text.remove_suffix(1);
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

void Scanner::skip_bad_row() {
  while (pass_line() == Stop::more_needed) {
    const std::ptrdiff_t passed = at_ - row_;
    fill();
    at_ = row_ + passed;
  }
}

void Scanner::pass_escape() {
  at_ += dialect_.escape.size();
  if (at_ == end_) fail("it ends with an Escape Character");
  breaks_ += *at_++ == '\n' ? 1 : 0;
}

Scanner::Stop Scanner::scan_plain(records::Arena& arena) {
  const char* const start = at_;
  for (bool has_marks = false;;) {
    const char* end = at_;
    while (!is_special_[static_cast<unsigned char>(*end)]) ++end;
    at_ = end;
    if (const std::optional<Stop> stop = take_stop()) {
      if (stop != Stop::more_needed) add_cell({start, end}, has_marks, false, arena);
      return *stop;
    }
    if (is_at(dialect_.escape)) {
      has_marks = true;
      pass_escape();
    } else {
      ++at_;
    }
  }
}

Scanner::Stop Scanner::scan_quoted(records::Arena& arena) {
  const std::string& quote = dialect_.quote;
  const char* const start = at_ += quote.size();
  bool has_marks = false;
  const char* end = nullptr;
  while (end == nullptr) {
    const char* plain_end = at_;
    while (*plain_end != quote.front() && !is_special_[static_cast<unsigned char>(*plain_end)]) ++plain_end;
    at_ = plain_end;
    if (needs_more_input()) return Stop::more_needed;
    if (at_ == end_) fail("a quote is opened and never closed" + escape_advice());
    if (is_at(quote)) {
      at_ += quote.size();
      if (!is_at(quote)) end = at_ - quote.size();
      if (end == nullptr) at_ += quote.size();
      has_marks = has_marks || end == nullptr;
    } else if (is_at(dialect_.escape)) {
      has_marks = true;
      pass_escape();
    } else {
      breaks_ += *at_++ == '\n' ? 1 : 0;
    }
  }

  while (is_blank(*at_) && !is_at(dialect_.separator)) ++at_;
  const std::optional<Stop> stop = take_stop();
  if (!stop) {
    std::string advice = escape_advice();
    if (advice.empty()) advice = separator_advice();
    fail("text follows a closing quote" + (advice.empty() ? "; a quote within quotes must be doubled" : advice));
  }
  if (stop != Stop::more_needed) add_cell({start, end}, has_marks, true, arena);
  return *stop;
}

inline void Scanner::add_cell(std::string_view raw, bool has_marks, bool is_quoted, records::Arena& arena) {
  std::string_view text = without_blanks(raw);
  has_content_ = has_content_ || is_quoted || !text.empty();
  if (!(is_quoted ? dialect_.trims : dialect_.trims_unquoted)) text = raw;
  if (dialect_.null_text && text == *dialect_.null_text) text = {};
  if (!has_marks || text.empty()) return cells_.push_back(text);

  constexpr std::string_view letters = "nrtbf";
  constexpr std::string_view controls = "\n\r\t\b\f";
  const auto starts = [&](const std::string& mark) { return !mark.empty() && raw.starts_with(mark); };
  const auto may_be_mark = [&](char c) { return c == dialect_.quote[0] || c == dialect_.escape[0]; };
  for (plain_.clear(); !raw.empty(); raw.remove_prefix(1)) {
    const std::string_view unmarked(raw.begin(), std::ranges::find_if(raw, may_be_mark));
    plain_ += unmarked;
    raw.remove_prefix(unmarked.size());
    if (raw.empty()) break;
    if (is_quoted && starts(dialect_.quote)) {
      raw.remove_prefix(dialect_.quote.size());
    } else if (starts(dialect_.escape)) {
      raw.remove_prefix(dialect_.escape.size());
      if (const std::size_t letter = letters.find(raw.front()); letter != std::string_view::npos) {
        plain_ += controls[letter];
        continue;
      }
      const bool has_meaning = starts(dialect_.separator) || starts(dialect_.quote) || starts(dialect_.escape) ||
                               starts(dialect_.comment) || controls.find(raw.front()) != std::string_view::npos;
      if (!has_meaning) plain_ += dialect_.escape;
    }
    plain_ += raw.front();
  }
  cells_.push_back(arena.keep(dialect_.trims ? without_blanks(plain_) : plain_));
}

}  // namespace sluice::formats::csv
