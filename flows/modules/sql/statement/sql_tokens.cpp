#include <algorithm>
#include <array>
#include <string>

#include <sluice/flows/modules/sql/client/sql_scanner.hpp>
#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

// clang-format off
constexpr auto keywords = std::to_array<std::string_view>({
    "all", "alter", "analyze", "and", "any", "as", "asc", "begin", "between", "binary", "by", "call", "cascade", "case",
    "checkpoint", "collate", "commit", "concurrently", "create", "cross", "default", "delayed", "delete", "desc",
    "distinct", "distinctrow", "div", "do", "drop", "else", "end", "escape", "except", "exec", "execute", "exists",
    "explain", "false", "fetch", "for", "from", "full", "glob", "grant", "group", "having", "high_priority", "if",
    "ignore", "ilike", "in", "inner", "insert", "intersect", "interval", "into", "is", "isnull", "join", "kill",
    "lateral", "left", "like", "limit", "low_priority", "merge", "minus", "natural", "not", "notnull", "null", "offset",
    "on", "only", "or", "order", "outer", "purge", "regexp", "reindex", "rename", "replace", "restrict", "returning",
    "revoke", "right", "rlike", "rollback", "select", "set", "shutdown", "some", "straight_join", "table", "temp",
    "temporary", "then", "top", "true", "truncate", "union", "unique", "unlogged", "update", "using", "vacuum",
    "values", "when", "where", "with", "xor"});
// clang-format on
static_assert(std::ranges::is_sorted(keywords));

void add_code(std::string_view code, std::vector<SqlToken>& tokens) {
  for (std::size_t start = 0; start < code.size();) {
    std::size_t end = start;
    while (end < code.size() && (is_name_character(code[end]) || code[end] == '.')) ++end;
    if (end > start) {
      tokens.push_back({SqlToken::Kind::word, code.substr(start, end - start)});
    } else if (code[end++] > ' ') {
      tokens.push_back({SqlToken::Kind::sign, code.substr(start, 1)});
    }
    start = end;
  }
}

}  // namespace

bool SqlToken::is(std::initializer_list<std::string_view> words) const {
  return kind == Kind::word && std::ranges::any_of(words, [&](std::string_view word) {
           return word.size() == text.size() && equals_ignoring_case(word, text);
         });
}

std::vector<SqlToken> tokenize_sql(std::string_view sql, Product product) {
  std::vector<SqlToken> tokens;
  tokens.reserve(32);
  for (const SqlSpan& span : scan_sql(sql, product)) {
    switch (span.kind) {
      case SqlSpan::Kind::code:
        add_code(span.text, tokens);
        break;
      case SqlSpan::Kind::string:
        tokens.push_back({SqlToken::Kind::string, span.text});
        break;
      case SqlSpan::Kind::quoted_name:
        tokens.push_back({SqlToken::Kind::quoted_name, span.text});
        break;
      case SqlSpan::Kind::placeholder:
        tokens.push_back({SqlToken::Kind::placeholder, span.text});
        break;
      case SqlSpan::Kind::semicolon:
        tokens.push_back({SqlToken::Kind::semicolon, span.text});
        break;
      case SqlSpan::Kind::comment:
        break;
    }
  }
  return tokens;
}

bool is_closed_sql(std::string_view sql, Product product) {
  return scan_sql(std::string(sql) + "\n;", product).back().kind == SqlSpan::Kind::semicolon;
}

bool is_number_literal(std::string_view text) {
  const auto skip = [&](std::string_view any_of) {
    const bool is_there = !text.empty() && any_of.find(text.front()) != std::string_view::npos;
    if (is_there) text.remove_prefix(1);
    return is_there;
  };
  const auto skip_digits = [&] {
    const auto count = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit_character) - text.begin());
    text.remove_prefix(count);
    return count > 0;
  };
  skip("+-");
  const bool has_whole_part = skip_digits();
  if (skip(".") ? !skip_digits() : !has_whole_part) return false;
  if (!skip("eE")) return text.empty();
  skip("+-");
  return skip_digits() && text.empty();
}

bool is_sql_keyword(std::string_view word) {
  std::array<char, 16> lower{};
  if (word.size() > lower.size()) return false;
  std::ranges::transform(word, lower.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  return std::ranges::binary_search(keywords, std::string_view(lower.data(), word.size()));
}

}  // namespace sluice::sql_module
