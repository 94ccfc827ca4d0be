#include <algorithm>
#include <cctype>
#include <span>

#include <sluice/flows/modules/query/sql/tokens.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr auto placeholder_advice = "; an expression stands for a value, and cannot supply a name or a piece of SQL";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80; }

class Lexer {
 public:
  Lexer(std::string_view query, std::span<const std::string> values) : rest_(query), values_(values) {}

  Token next() {
    skip_blanks();
    if (rest_.empty()) return {};
    const char first = rest_.front();
    if (first == placeholder) return filled();
    if (first == '\'' || first == '"' || first == '`') return quoted();
    if (is_digit(first) || (first == '.' && is_digit(at(1)))) return number();
    if (is_letter(first)) return cut(Token::Kind::word, std::ranges::find_if_not(rest_, is_letter) - rest_.begin());
    const std::string_view two = rest_.substr(0, 2);
    return cut(Token::Kind::symbol, two == "<=" || two == ">=" || two == "<>" || two == "!=" || two == "||" ? 2 : 1);
  }

 private:
  char at(std::size_t index) const { return index < rest_.size() ? rest_[index] : ' '; }

  Token cut(Token::Kind kind, std::size_t size) {
    Token token{kind, std::string(rest_.substr(0, size))};
    rest_.remove_prefix(size);
    return token;
  }

  const std::string& next_value() {
    if (values_.empty()) throw Error("the query has a zero byte");
    return std::exchange(values_, values_.subspan(1)).front();
  }

  void skip_blanks() {
    for (std::size_t size = 0;; rest_.remove_prefix(size)) {
      if (rest_.starts_with("--")) {
        size = std::min(rest_.find_first_of("\r\n"), rest_.size());
      } else if (rest_.starts_with("/*")) {
        if (rest_.find("*/", 2) == std::string_view::npos) throw Error("a comment is never closed");
        size = rest_.find("*/", 2) + 2;
      } else if (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_.front())) != 0) {
        size = 1;
      } else {
        return;
      }
      for (auto placeholders = std::ranges::count(rest_.substr(0, size), placeholder); placeholders > 0; --placeholders)
        next_value();
    }
  }

  Token filled() {
    rest_.remove_prefix(1);
    const std::string text(trim(next_value()));
    if (records::DecimalNumber::parse(text)) return {Token::Kind::number, text, true};
    if (equals_ignoring_case(text, "true") || equals_ignoring_case(text, "false"))
      return {Token::Kind::word, text, true};
    throw Error("an expression outside quotes gave {}, which is neither a number nor a boolean{}", quote(text),
                placeholder_advice);
  }

  Token quoted() {
    const char mark = rest_.front();
    Token token{mark == '\'' ? Token::Kind::string : Token::Kind::name};
    for (std::size_t index = 1; index < rest_.size(); ++index) {
      if (rest_[index] == placeholder) {
        if (mark != '\'') throw Error("a quoted name holds an expression{}", placeholder_advice);
        token.text += decode_text(next_value(), "UTF-8");
        token.is_parameter = true;
      } else if (rest_[index] != mark) {
        token.text += rest_[index];
      } else if (at(index + 1) == mark) {
        token.text += rest_[index++];
      } else {
        rest_.remove_prefix(index + 1);
        return token;
      }
    }
    throw Error("a {} is never closed", mark);
  }

  Token number() {
    std::size_t size = 0;
    const auto is_sign = [&] { return (at(size) == '-' || at(size) == '+') && (at(size - 1) | ' ') == 'e'; };
    while (is_letter(at(size)) || at(size) == '.' || is_sign()) ++size;
    Token token = cut(Token::Kind::number, size);
    if (!records::DecimalNumber::parse(token.text))
      throw Error("{} is not a number; put a name in double quotes", quote(token.text));
    return token;
  }

  std::string_view rest_;
  std::span<const std::string> values_;
};

}  // namespace

Tokens::Tokens(std::string_view query, const std::vector<std::string>& values) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (query.starts_with(byte_order_mark)) query.remove_prefix(byte_order_mark.size());
  Lexer lexer(query, values);
  while (tokens_.emplace_back(lexer.next()).kind != Token::Kind::end) {
  }
}

const Token& Tokens::peek(std::size_t ahead) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }

const Token& Tokens::take() {
  const Token& token = peek();
  ++at_;
  return token;
}

std::string Tokens::take_capitals() {
  if (peek().is_parameter) fail("a word");
  std::string text = take().text;
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  return text;
}

std::size_t Tokens::after_parenthesis(std::size_t ahead) const {
  for (std::size_t depth = 1; depth > 0 && peek(ahead).kind != Token::Kind::end; ++ahead) {
    if (is_at("(", ahead)) ++depth;
    if (is_at(")", ahead)) --depth;
  }
  return ahead;
}

bool Tokens::is_at_list() const {
  if (!is_at("(")) return false;
  std::size_t ahead = 1;
  while (!is_at(")", ahead) && !is_at(",", ahead) && peek(ahead).kind != Token::Kind::end) {
    ahead = is_at("(", ahead) ? after_parenthesis(ahead + 1) : ahead + 1;
  }
  return ahead == 1 || is_at(",", ahead);
}

bool Tokens::is_at(std::string_view text, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Token::Kind::word || token.kind == Token::Kind::symbol) &&
         equals_ignoring_case(token.text, text);
}

bool Tokens::is_at_any(std::initializer_list<std::string_view> texts) const {
  return std::ranges::any_of(texts, [&](std::string_view text) { return is_at(text); });
}

bool Tokens::accept(std::string_view text) {
  if (!is_at(text)) return false;
  ++at_;
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!accept(text)) fail(text);
}

bool Tokens::is_at_name() const {
  if (peek().kind != Token::Kind::word) return peek().kind == Token::Kind::name;
  return !is_at_any({"AND",   "AS",   "BETWEEN", "CASE",  "CROSS",  "DISTINCT", "ELSE",   "END",   "EXCEPT",    "FALSE",
                     "FETCH", "FROM", "FULL",    "GROUP", "HAVING", "IN",       "INNER",  "IS",    "INTERSECT", "JOIN",
                     "LEFT",  "LIKE", "LIMIT",   "NOT",   "NULL",   "NATURAL",  "OFFSET", "ON",    "OR",        "ORDER",
                     "RIGHT", "THEN", "SELECT",  "TRUE",  "UNION",  "USING",    "WHEN",   "WHERE", "WITH"});
}

std::string Tokens::name() {
  if (!is_at_name()) fail("a name");
  return take().text;
}

std::int64_t Tokens::count() {
  const std::optional<std::int64_t> number = parse_integer(peek().text);
  if (peek().kind != Token::Kind::number || !number || *number < 0) fail("a count");
  ++at_;
  return *number;
}

void Tokens::fail(std::string_view expected) const {
  if (peek().is_parameter) throw Error("expected {} but found an expression{}", expected, placeholder_advice);
  throw Error("expected {} but found {}", expected, peek().kind == Token::Kind::end ? "the end" : quote(peek().text));
}

}  // namespace sluice::query_module::sql
