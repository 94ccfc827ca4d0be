#pragma once

// Quoting and letter case, for the drivers.

#include <string>
#include <string_view>

namespace sluice::sql_module {

/// Doubles each `close` within the text.
inline std::string in_quotes(std::string_view text, char open, char close) {
  std::string quoted(1, open);
  for (const char letter : text) quoted.append(letter == close ? 2 : 1, letter);
  return quoted + close;
}

/// Also what PostgreSQL makes of a name without quotes.
inline std::string ascii_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

}  // namespace sluice::sql_module
