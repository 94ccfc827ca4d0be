// The rules are those of each database's default settings: PostgreSQL with standard_conforming_strings, and MySQL
// without NO_BACKSLASH_ESCAPES or ANSI_QUOTES.

#include <algorithm>
#include <initializer_list>

#include <sluice/flows/modules/sql/client/sql_scanner.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using Kind = SqlSpan::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view other) { return equals_ignoring_case(word, other); });
}

class Scanner {
 public:
  Scanner(std::string_view sql, Product product) : sql_(sql), product_(product) {}

  std::vector<SqlSpan> scan() {
    std::vector<SqlSpan> spans;
    for (std::size_t start = 0; start < sql_.size();) {
      const Token token = token_at(start);
      if (token.kind == Kind::code && !spans.empty() && spans.back().kind == Kind::code) {
        spans.back().text = {spans.back().text.begin(), sql_.begin() + token.end};
      } else {
        spans.push_back({token.kind, sql_.substr(start, token.end - start)});
      }
      start = token.end;
    }
    return spans;
  }

 private:
  struct Token {
    Kind kind;
    std::size_t end;
  };
  enum class Backslash { plain, escapes };

  bool is(Product product) const { return product_ == product; }
  char at(std::size_t position) const { return position < sql_.size() ? sql_[position] : '\0'; }
  bool has(std::size_t position, std::string_view text) const { return sql_.substr(position).starts_with(text); }

  std::size_t end_of(std::string_view closing, std::size_t from) const {
    const std::size_t found = sql_.find(closing, from);
    return found == std::string_view::npos ? sql_.size() : found + closing.size();
  }

  Token token_at(std::size_t start) {
    switch (sql_[start]) {
      case '\'':
        if (start == escape_string_continuation_) return escape_string(start);
        return plain_string(start);
      case '"':
        return is(Product::mysql) ? plain_string(start) : Token{Kind::quoted_name, quoted_end(start, '"')};
      case '`':
        if (is(Product::mysql) || is(Product::sqlite)) return {Kind::quoted_name, quoted_end(start, '`')};
        break;
      case '[':
        if (is(Product::sql_server)) return {Kind::quoted_name, quoted_end(start, ']')};
        if (is(Product::sqlite)) return {Kind::quoted_name, end_of("]", start)};
        break;
      case '-':
        // In MySQL, `1--1` is a subtraction.
        if (at(start + 1) == '-' &&
            (!is(Product::mysql) || static_cast<unsigned char>(at(start + 2)) <= ' ' || at(start + 2) == '\x7f')) {
          return {Kind::comment, line_end(start)};
        }
        break;
      case '#':
        if (is(Product::mysql)) return {Kind::comment, line_end(start)};
        break;
      case '/':
        // MySQL runs what is in `/*! ... */`.
        if (is(Product::mysql) && (has(start, "/*!") || has(start, "/*M!"))) {
          is_in_executable_comment_ = true;
          return {Kind::code, start + 2};
        }
        if (at(start + 1) == '*') return {Kind::comment, block_comment_end(start)};
        break;
      case '*':
        if (is_in_executable_comment_ && at(start + 1) == '/') {
          is_in_executable_comment_ = false;
          return {Kind::code, start + 2};
        }
        break;
      case '$':
        if (is(Product::postgresql)) return dollar_string(start);
        break;
      case '?':
        if (is(Product::postgresql) && at(start + 1) == '?') return {Kind::code, start + 2};
        return {Kind::placeholder, start + 1};
      case ';':
        return {Kind::semicolon, start + 1};
      default:
        if (is(Product::postgresql) && is_digit(sql_[start])) return {Kind::code, number_end(start)};
        if (is_letter(sql_[start]) || is_digit(sql_[start])) return word(start);
    }
    return {Kind::code, start + 1};
  }

  /// A doubled closing character stands for itself.
  std::size_t quoted_end(std::size_t opening, char closing, Backslash backslash = Backslash::plain) const {
    for (std::size_t position = opening + 1; position < sql_.size(); ++position) {
      if (sql_[position] == closing) {
        if (at(++position) != closing) return position;
      } else if (sql_[position] == '\\' && backslash == Backslash::escapes) {
        ++position;
      }
    }
    return sql_.size();
  }

  Token plain_string(std::size_t opening) const {
    const Backslash backslash = is(Product::mysql) ? Backslash::escapes : Backslash::plain;
    return {Kind::string, quoted_end(opening, sql_[opening], backslash)};
  }

  /// PostgreSQL's `E'...'`. A string that follows on a later line continues it, and so has its escapes.
  Token escape_string(std::size_t opening) {
    const std::size_t end = quoted_end(opening, '\'', Backslash::escapes);
    std::size_t next = end;
    while (next < sql_.size() && (has(next, "--") || static_cast<unsigned char>(sql_[next]) <= ' ')) {
      next = sql_[next] == '-' ? line_end(next) : next + 1;
    }
    if (sql_.substr(end, next - end).find_first_of("\r\n") != std::string_view::npos) {
      escape_string_continuation_ = next;
    }
    return {Kind::string, end};
  }

  Token dollar_string(std::size_t start) const {
    std::size_t tag_end = start + 1;
    while (is_letter(at(tag_end)) || (tag_end > start + 1 && is_digit(at(tag_end)))) ++tag_end;
    if (at(tag_end) != '$') return {Kind::code, start + 1};
    return {Kind::string, end_of(sql_.substr(start, tag_end + 1 - start), tag_end + 1)};
  }

  /// Oracle's `q'[...]'`.
  Token delimited_string(std::size_t opening) const {
    std::size_t text_start = opening + 2;
    while ((static_cast<unsigned char>(at(text_start)) & 0xC0U) == 0x80) ++text_start;
    std::string closing(sql_.substr(opening + 1, text_start - opening - 1));
    if (const std::size_t pair = std::string_view("[{(<").find(at(opening + 1)); pair != std::string_view::npos) {
      closing.front() = std::string_view("]})>")[pair];
    }
    return {Kind::string, end_of(closing + '\'', text_start)};
  }

  /// A name or keyword, or the prefix of a string together with that string.
  Token word(std::size_t start) {
    const bool takes_hash = is(Product::oracle) || is(Product::sql_server);
    std::size_t end = start;
    while (is_letter(at(end)) || is_digit(at(end)) || at(end) == '$' || (takes_hash && at(end) == '#')) ++end;
    const std::string_view text = sql_.substr(start, end - start);
    if (is(Product::postgresql) && is_one_of(text, {"u"})) {
      if (has(end, "&'")) return plain_string(end + 1);
      if (has(end, "&\"")) return {Kind::quoted_name, quoted_end(end + 1, '"')};
    }
    if (at(end) != '\'') return {Kind::code, end};
    if (is(Product::postgresql) && is_one_of(text, {"e"})) return escape_string(end);
    if (is(Product::oracle) && is_one_of(text, {"q", "nq"})) return delimited_string(end);
    return is_string_prefix(text) ? plain_string(end) : Token{Kind::code, end};
  }

  bool is_string_prefix(std::string_view text) const {
    if (is(Product::sqlite)) return is_one_of(text, {"x"});
    if (is(Product::sql_server) || is(Product::oracle)) return is_one_of(text, {"n"});
    return is_one_of(text, {"n", "x", "b"}) || (is(Product::mysql) && text.starts_with('_'));
  }

  /// In PostgreSQL a name cannot start with a digit, so a prefix or a dollar quote may follow a number directly.
  std::size_t number_end(std::size_t position) const {
    const auto is_exponent = [&] { return (at(position) == 'e' || at(position) == 'E') && is_digit(at(position + 1)); };
    while (is_digit(at(position)) || at(position) == '.' || is_exponent()) ++position;
    return position;
  }

  /// The line break is not part of the comment.
  std::size_t line_end(std::size_t start) const {
    const bool ends_at_return = is(Product::postgresql) || is(Product::sql_server);
    return std::min(sql_.find_first_of(ends_at_return ? "\r\n" : "\n", start), sql_.size());
  }

  std::size_t block_comment_end(std::size_t start) const {
    if (!is(Product::postgresql) && !is(Product::sql_server)) return end_of("*/", start + 2);
    std::size_t position = start + 2;
    for (std::size_t depth = 1; depth > 0 && position < sql_.size();) {
      const bool opens = has(position, "/*");
      const bool closes = has(position, "*/");
      if (opens) ++depth;
      if (closes) --depth;
      position += opens || closes ? 2 : 1;
    }
    return position;
  }

  std::string_view sql_;
  Product product_;
  std::size_t escape_string_continuation_ = std::string_view::npos;
  bool is_in_executable_comment_ = false;
};

}  // namespace

std::vector<SqlSpan> scan_sql(std::string_view sql, Product product) { return Scanner(sql, product).scan(); }

}  // namespace sluice::sql_module
