#include <algorithm>

#include <fmt/format.h>

#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>
#include <sluice/flows/modules/sql/statement/template_values.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using Kind = TemplateSegment::Kind;
using Values = std::span<const std::string_view>;

bool any_has(Values values, std::string_view part) {
  return std::ranges::any_of(values, [&](std::string_view value) { return value.find(part) != value.npos; });
}

void append_doubling(std::string_view text, std::string_view doubled, std::string& out) {
  for (const char c : text) out.append(doubled.find(c) == std::string_view::npos ? 1 : 2, c);
}

/// MySQL reads a backslash by the session's sql_mode, and hexadecimal digits always alike.
void append_as_hexadecimal(const TemplateSegment& string, Values values, std::string& sql) {
  sql += " CONCAT(";
  for (std::size_t index = 0; index < values.size(); ++index) {
    sql += fmt::format("'{}', _utf8mb4 X'", string.texts[index]);
    for (const char c : values[index]) fmt::format_to(std::back_inserter(sql), "{:02X}", static_cast<unsigned char>(c));
    sql += "', ";
  }
  sql += fmt::format("'{}')", string.texts.back());
}

std::string_view append_string(const TemplateSegment& string, Values values, Product product, std::string& sql) {
  const bool has_backslash = any_has(values, "\\");
  if (has_backslash && product == Product::other) {
    return "SQL takes no parameter there, and databases differ in how they read a backslash in quotes";
  }
  if (product == Product::sql_server && (any_has(values, "\\\n") || any_has(values, "\\\r"))) {
    return "SQL takes no parameter there, and SQL Server drops a backslash before a line break in quotes";
  }
  if (has_backslash && product == Product::mysql && string.takes_expression && string.closing_quote == '\'') {
    append_as_hexadecimal(string, values, sql);
    return {};
  }
  // E'...' means the same whatever PostgreSQL's standard_conforming_strings says.
  const bool adds_escapes = has_backslash && product == Product::postgresql && !string.has_escapes;
  const std::string doubled{string.closing_quote, string.has_escapes || adds_escapes ? '\\' : string.closing_quote};
  // A dollar quote has become a plain one, which must not make a prefix of the word before it.
  if (!sql.empty() && is_name_character(sql.back())) sql += ' ';
  sql += adds_escapes ? "E" : string.prefix;
  sql += string.closing_quote;
  for (std::size_t index = 0; index < string.texts.size(); ++index) {
    append_doubling(string.texts[index], adds_escapes ? "\\" : "", sql);
    if (index < values.size()) append_doubling(values[index], doubled, sql);
  }
  sql += string.closing_quote;
  return {};
}

std::string_view append_quoted_name(const TemplateSegment& name, Values values, Product product, std::string& sql) {
  const std::string_view closing(&name.closing_quote, 1);
  const bool has_no_escape =
      product == Product::oracle || product == Product::other || (product == Product::sqlite && closing == "]");
  if ((has_no_escape && any_has(values, closing)) || (product == Product::other && any_has(values, "\\"))) {
    return "this database has no way to write that in a quoted name";
  }
  for (std::size_t index = 0; index < name.texts.size(); ++index) {
    sql += name.texts[index];
    if (index < values.size()) append_doubling(values[index], closing, sql);
  }
  return {};
}

/// A name with optional dots, and no keyword. The author may have put a dot at either end.
bool is_plain_name(std::string_view name, Product product) {
  // Other products take some characters beyond ASCII for white space, as SQLite does a byte order mark.
  const bool takes_unicode = product == Product::postgresql || product == Product::mysql ||
                             (product == Product::sqlite && name.find("\xEF\xBB\xBF") == std::string_view::npos);
  if (name.empty() || is_sql_keyword(name) || (!takes_unicode && !is_ascii(name))) return false;
  char before = '.';
  for (const char c : name) {
    if (c != '.' && (!is_name_character(c) || (before == '.' && (is_digit_character(c) || c == '$')))) return false;
    before = c;
  }
  return true;
}

/// Whether each value is part of a name, and no dot at the end of one is left to join the next word.
bool fills_name(const TemplateSegment& word, Values values) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::string_view value = values[index];
    if (value.starts_with('.') || value.ends_with('.')) return false;
    const std::string& before = word.texts[index];
    const std::string& after = word.texts[index + 1];
    const bool has_affix = (!before.empty() && before.back() != '.') || (!after.empty() && after.front() != '.') ||
                           (before.empty() && index > 0 && !values[index - 1].empty()) ||
                           (after.empty() && index + 1 < values.size() && !values[index + 1].empty());
    if (value.empty() && !has_affix) return false;
  }
  return true;
}

bool is_number_list(std::string_view list) {
  for (std::size_t start = 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    if (!is_number_literal(trim(list.substr(start, end - start)))) return false;
    start = end + 1;
  }
  return true;
}

std::string_view append_word(const TemplateSegment& word, Values values, Product product, std::string& sql) {
  std::string whole;
  interleave(word.texts, values, whole);
  const std::string_view text = trim(whole);
  const SqlToken token{SqlToken::Kind::word, text};
  if (is_number_literal(text) || token.is({"null", "true", "false"}) || (word.may_be_list && is_number_list(text)) ||
      (word.may_be_direction && token.is({"asc", "desc"}))) {
    // A sign must not join the operator before it, as in `--`, nor a word the quote after it.
    const bool is_signed = text.front() == '-' || text.front() == '+';
    if (is_signed && !sql.empty() && sql.back() != ' ' && sql.back() != '(') sql += ' ';
    // In MySQL, `-- 5` starts a comment, where `--5` does not.
    if (is_signed && sql.ends_with("-- ")) sql.insert(sql.end() - 2, ' ');
    sql += text;
    return {};
  }
  if (text.empty()) return "outside quotes it must not be empty. Is the attribute missing?";
  if (word.may_be_name && fills_name(word, values) && is_plain_name(whole, product)) {
    sql += whole;
    return {};
  }
  if (word.may_be_list) {
    return "in a list it must be numbers with commas between them. For texts, give each an expression of its own in "
           "single quotes";
  }
  if (!word.may_be_name) {
    return "outside quotes a value must be a number, null, true or false. Put the expression in single quotes if it is "
           "text, or in the quotes of a name if it is a column";
  }
  return "outside quotes it must be a number or a plain name that is no keyword. Put the expression in single quotes "
         "if it is text, or in the quotes of a name. To run SQL from an attribute, make the whole property one "
         "expression";
}

bool is_plain_character(char c) { return (is_name_character(c) && c != '$' && is_ascii({&c, 1})) || c == '.'; }

/// Whether each value is digits or, unless it follows a comparison, a plain name.
bool are_plain(const TemplateSegment& string, Values values) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::string_view value = values[index];
    const std::string_view before = trim(string.texts[index]);
    const bool is_compared = before.ends_with('=') || before.ends_with('<') || before.ends_with('>');
    if (value.empty() || !std::ranges::all_of(value, is_plain_character) || is_sql_keyword(value)) return false;
    if (is_compared && !is_number_literal(value)) return false;
  }
  return true;
}

}  // namespace

void interleave(std::span<const std::string> texts, Values values, std::string& out) {
  for (std::size_t index = 0; index < texts.size(); ++index) {
    out += texts[index];
    if (index < values.size()) out += values[index];
  }
}

std::string_view append_segment(const TemplateSegment& segment, Values values, Product product, std::string& sql) {
  if (segment.kind == Kind::comment) {
    // The spaces keep the author's characters on either side from joining, as in `*/`.
    sql += ' ';
    for (const char c : values.front()) sql += is_plain_character(c) || c == '-' || c == ':' ? c : ' ';
    sql += ' ';
    return {};
  }
  if (any_has(values, std::string_view("\0", 1))) return "the text of a statement cannot hold a NUL character";
  if (segment.refuses_dollars && any_has(values, "$")) return "a `$` could end the block of code in dollar quotes";
  if (segment.kind == Kind::string) return append_string(segment, values, product, sql);
  if (segment.kind == Kind::quoted_name) return append_quoted_name(segment, values, product, sql);
  if (segment.kind == Kind::word) return append_word(segment, values, product, sql);
  if (!are_plain(segment, values)) {
    return "that quoted text holds code, has escapes of its own or is not closed, so it takes only a plain name or "
           "digits. Pass other values in an ordinary string, such as the argument of a procedure";
  }
  interleave(segment.texts, values, sql);
  return {};
}

}  // namespace sluice::sql_module
