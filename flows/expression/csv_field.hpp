#pragma once

// Quotes and unquotes one CSV field, as escapeCsv() and unescapeCsv() do.

#include <string>
#include <string_view>

namespace sluice::expression {

inline constexpr std::string_view csv_specials = ",\"\r\n";

/// In quotes if it needs them.
inline std::string escape_csv(std::string_view text) {
  if (text.find_first_of(csv_specials) == std::string_view::npos) return std::string(text);
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

inline std::string unescape_csv(std::string_view field) {
  if (field.size() < 2 || field.front() != '"' || field.back() != '"') return std::string(field);
  field = field.substr(1, field.size() - 2);
  std::string text;
  for (; !field.empty(); field.remove_prefix(field.starts_with("\"\"") ? 2 : 1)) text += field.front();
  return text;
}

}  // namespace sluice::expression
