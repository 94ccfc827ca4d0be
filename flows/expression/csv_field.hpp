#pragma once

// Quotes and unquotes one CSV field, as escapeCsv() and unescapeCsv() do.

#include <algorithm>
#include <string>
#include <string_view>

namespace sluice::expression {

/// In quotes if it needs them.
inline void append_escaped_csv(std::string_view text, std::string& out) {
  if (std::ranges::none_of(text, [](char c) { return c == ',' || c == '"' || c == '\r' || c == '\n'; })) {
    out += text;
    return;
  }
  out += '"';
  for (const char c : text) {
    if (c == '"') out += c;
    out += c;
  }
  out += '"';
}

inline void append_unescaped_csv(std::string_view field, std::string& out) {
  if (field.size() < 2 || field.front() != '"' || field.back() != '"') {
    out += field;
    return;
  }
  field = field.substr(1, field.size() - 2);
  for (; !field.empty(); field.remove_prefix(field.starts_with("\"\"") ? 2 : 1)) out += field.front();
}

inline std::string escape_csv(std::string_view text) {
  std::string field;
  append_escaped_csv(text, field);
  return field;
}

inline std::string unescape_csv(std::string_view field) {
  std::string text;
  append_unescaped_csv(field, text);
  return text;
}

}  // namespace sluice::expression
