#pragma once

// A line and column in a file that the user wrote, for error messages.

#include <algorithm>
#include <compare>
#include <cstddef>
#include <string_view>

namespace sluice {

/// Where something stands in a file. Both numbers count from 1, and are zero if they are not known.
struct Location {
  std::size_t line = 0;
  std::size_t column = 0;  ///< in characters; known only in a file that needs_columns()

  auto operator<=>(const Location&) const = default;
};

/// Whether the lines are so long that a line's number is no help, as in JSON or XML that is written without line
/// breaks.
inline bool needs_columns(std::string_view text) {
  constexpr std::size_t longest_readable_line = 160;
  const std::string_view body = text.substr(0, text.find_last_not_of("\r\n") + 1);
  const auto breaks = std::max(std::ranges::count(body, '\n'), std::ranges::count(body, '\r'));
  return body.size() / (breaks + 1) > longest_readable_line;
}

/// How many columns the UTF-8 text takes.
inline std::size_t columns_in(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
}

}  // namespace sluice
