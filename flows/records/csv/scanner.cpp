#include <algorithm>
#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <sluice/flows/records/csv/scanner.hpp>
#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/spelling.hpp>

namespace sluice::records::csv {
namespace {

constexpr std::uint64_t buffer_bytes = kibibytes(128).bytes;

/// An escape and the character after it, at their longest.
constexpr std::size_t lookahead_bytes = 8;

constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::string_view without_blanks(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

constexpr std::size_t sampled_rows = 20;

/// Those outside quotes.
struct Separators {
  std::size_t commas = 0;
  std::size_t semicolons = 0;
  std::size_t tabs = 0;  ///< except after a comma, where they only align
};

Separators separators_in(std::string_view line, char quote) {
  Separators found;
  bool is_quoted = false;
  char last = 0;
  for (const char c : line) {
    if (c == quote) is_quoted = !is_quoted;
    if (is_quoted || (c == '\t' && last == ',')) continue;
    found.commas += c == ',' ? 1 : 0;
    found.semicolons += c == ';' ? 1 : 0;
    found.tabs += c == '\t' ? 1 : 0;
    last = c;
  }
  return found;
}

}  // namespace

Scanner::Scanner(Content content, Dialect dialect, const ContentCharset& charset)
    : content_(std::move(content)),
      dialect_(std::move(dialect)),
      charset_(charset.name),
      ends_by_line_(dialect_.row_end.find_first_not_of("\r\n") == std::string::npos) {
  if (!charset.is_utf8) transcoder_.emplace(charset.name, "UTF-8");
  // A string ends in a zero, which so stops every scan at the end of the buffer.
  for (const char c : {'\0', '\n', '\r', dialect_.separator[0], dialect_.escape[0], dialect_.row_end[0]}) {
    is_special_[static_cast<unsigned char>(c)] = true;
  }
}

void Scanner::fail(std::string_view problem) const { throw Error("line {}: {}", line_, problem); }

void Scanner::check_start(std::string_view bytes) const {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  const bool is_wide = transcoder_ && encode_text("a", charset_).size() > 1;
  if ((is_utf16 && !is_wide) || (bytes.starts_with(utf8_mark) && transcoder_)) {
    fail(fmt::format("its byte order mark says that it is {}, but Character Set is {}", is_utf16 ? "UTF-16" : "UTF-8",
                     charset_));
  }
}

/// Keeps the row that has begun, and reads at least as much again.
void Scanner::fill() {
  if (buffer_.use_count() > 1) {
    buffer_ = std::make_shared<std::string>(row_, end_);
  } else {
    buffer_->erase(0, row_ - buffer_->data());
  }
  std::string& buffer = *buffer_;
  if (buffer.size() >= max_record_size.bytes) {
    fail(fmt::format("the row is longer than {}; is a quote left open?", sluice::to_text(max_record_size)));
  }
  const bool is_first = offset_ == 0;
  std::string& target = transcoder_ ? raw_ : buffer;
  const std::size_t kept = transcoder_ ? 0 : buffer.size();
  target.resize(kept + std::min(std::max<std::uint64_t>(buffer_bytes, buffer.size()), content_.size() - offset_));
  offset_ += content_.read(offset_, std::span(target).subspan(kept));
  if (is_first) check_start(target);
  if (transcoder_) transcoder_->convert(raw_, offset_ == content_.size(), buffer);

  row_ = buffer.data() + (is_first && buffer.starts_with(utf8_mark) ? utf8_mark.size() : 0);
  end_ = buffer.data() + buffer.size();
  safe_end_ = end_ - std::min(buffer.size(), lookahead_bytes + dialect_.row_end.size());
  if (is_first && dialect_.is_separator_open) find_separator();
}

void Scanner::find_separator() {
  std::vector<Separators> rows;
  for (std::string_view rest(row_, end_); !rest.empty() && rows.size() < sampled_rows;) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    if (line.size() == rest.size() && offset_ < content_.size() && !rows.empty()) break;  // it is cut short
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (without_blanks(line).empty() || (!dialect_.comment.empty() && line.starts_with(dialect_.comment))) continue;
    rows.push_back(separators_in(without_blanks(line), dialect_.quote[0]));
  }
  if (rows.empty()) return;

  const Separators& first = rows.front();
  if (first.commas == 0 && (first.semicolons == 0) != (first.tabs == 0)) {
    dialect_.separator.assign(1, first.tabs == 0 ? ';' : '\t');
    is_special_[static_cast<unsigned char>(dialect_.separator.front())] = true;
    has_found_separator_ = true;
    return;
  }
  for (const auto& [name, count] :
       {std::pair("semicolons", &Separators::semicolons), std::pair("tabs", &Separators::tabs)}) {
    const std::size_t usual = rows.back().*count;
    if (rows.size() < 2 || usual == 0 ||
        !std::all_of(rows.begin() + 1, rows.end(),
                     [&, member = count](const Separators& row) { return row.*member == usual; }))
      continue;
    if (first.*count == usual) {
      fail(fmt::format("the cells may be separated by commas or by {}: set Value Separator", name));
    }
    if (first.*count == 0 && rows.size() > 2 && rows[1].commas == 0) {
      fail(
          fmt::format("the next rows seem to be separated by {}: if this is a title above the header, remove it; if "
                      "not, set Value Separator",
                      name));
    }
  }
}

bool Scanner::next(Arena& arena) {
  do {
    line_ += breaks_;
    row_ = at_;
    if (at_ == end_ && offset_ == content_.size()) return false;
    while (!scan_row(arena)) fill();
    check_text({row_, at_});
  } while (!has_content_);
  return true;
}

void Scanner::check_text(std::string_view row) const {
  if (transcoder_ ? row.find(replacement_character) == std::string_view::npos : is_valid_utf8(row)) return;
  fail(fmt::format("it has bytes that are not {}; set Character Set to that of the file, such as windows-1252",
                   charset_));
}

/// Takes the next cells for as long as each ends in the separator, and has nothing to trim or unquote. Most do.
void Scanner::scan_bare_cells() {
#ifdef __SSE2__
  if (dialect_.separator.size() != 1 || dialect_.null_text) return;
  const char separator = dialect_.separator.front();
  const char quote = dialect_.quote[0];
  const __m128i separators = _mm_set1_epi8(separator);
  const __m128i escapes = _mm_set1_epi8(dialect_.escape[0]);
  const __m128i row_ends = _mm_set1_epi8(dialect_.row_end[0]);
  const __m128i controls = _mm_set1_epi8('\r');

  const char* start = at_;
  bool goes_on = true;
  for (const char* block = at_; goes_on && safe_end_ - block >= 16 && cells_.size() + 16 < max_fields; block += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block));
    const __m128i stops = _mm_or_si128(
        _mm_or_si128(_mm_cmpeq_epi8(bytes, separators), _mm_cmpeq_epi8(bytes, escapes)),
        _mm_or_si128(_mm_cmpeq_epi8(bytes, row_ends), _mm_cmpeq_epi8(_mm_min_epu8(bytes, controls), bytes)));
    for (auto mask = static_cast<unsigned>(_mm_movemask_epi8(stops)); goes_on && mask != 0; mask &= mask - 1) {
      const char* const end = block + std::countr_zero(mask);
      goes_on = *end == separator && *start != quote && *start != ' ' && (end == start || end[-1] != ' ');
      if (!goes_on) break;
      has_content_ |= end > start;
      cells_.emplace_back(start, end - start);
      start = end + 1;
    }
  }
  at_ = start;
#endif
}

/// Returns false if the row may go on past the buffer.
bool Scanner::scan_row(Arena& arena) {
  at_ = row_;
  cells_.clear();
  has_content_ = false;
  breaks_ = 0;
  if (is_starved()) return false;
  Stop stop = Stop::separator;
  if (is_at(dialect_.comment)) {
    while (stop == Stop::separator) {
      const std::optional<Stop> found = take_stop();
      at_ += found ? 0 : 1;
      stop = found.value_or(stop);
    }
  }
  while (stop == Stop::separator) {
    scan_bare_cells();
    if (cells_.size() == max_fields) fail(fmt::format("the row has more than {} cells", max_fields));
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

/// Passes over a separator or the end of a row, if it is at one.
inline std::optional<Scanner::Stop> Scanner::take_stop() {
  if (is_starved()) return Stop::more_needed;
  if (at_ == end_) return Stop::row_end;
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

void Scanner::pass_escape() {
  at_ += dialect_.escape.size();
  if (at_ == end_) fail("it ends with an Escape Character");
  breaks_ += *at_++ == '\n' ? 1 : 0;
}

Scanner::Stop Scanner::scan_plain(Arena& arena) {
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

Scanner::Stop Scanner::scan_quoted(Arena& arena) {
  const std::string& quote = dialect_.quote;
  const char* const start = at_ += quote.size();
  bool has_marks = false;
  const char* end = nullptr;
  while (end == nullptr) {
    while (*at_ != quote.front() && !is_special_[static_cast<unsigned char>(*at_)]) ++at_;
    if (is_starved()) return Stop::more_needed;
    if (at_ == end_) fail("a quote is opened and never closed");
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
    const std::string advice = separator_advice();
    fail("text follows a closing quote" + (advice.empty() ? "; a quote within quotes must be doubled" : advice));
  }
  if (stop != Stop::more_needed) add_cell({start, end}, has_marks, true, arena);
  return *stop;
}

inline void Scanner::add_cell(std::string_view raw, bool has_marks, bool is_quoted, Arena& arena) {
  std::string_view text = without_blanks(raw);
  has_content_ = has_content_ || is_quoted || !text.empty();
  if (!(is_quoted ? dialect_.trims : dialect_.trims_unquoted)) text = raw;
  if (dialect_.null_text && text == *dialect_.null_text) text = {};
  if (!has_marks || text.empty()) return cells_.push_back(text);

  constexpr std::string_view letters = "nrtbf";
  constexpr std::string_view controls = "\n\r\t\b\f";
  const auto starts = [&](const std::string& mark) { return !mark.empty() && raw.starts_with(mark); };
  for (plain_.clear(); !raw.empty(); raw.remove_prefix(1)) {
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

std::string Scanner::separator_advice() const {
  std::string_view row(row_, end_);
  row = row.substr(0, row.find_first_of("\r\n"));
  std::string_view likeliest = dialect_.separator;
  for (const std::string_view other : {";", "\t", "|", ","}) {
    if (std::ranges::count(row, other.front()) > std::ranges::count(row, likeliest.front())) likeliest = other;
  }
  if (likeliest == dialect_.separator) return {};
  return fmt::format("; its cells seem to be separated by {} and not {}: set Value Separator", quote(likeliest),
                     quote(dialect_.separator));
}

}  // namespace sluice::records::csv
