#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sluice::formats::csv {

/// How one content is spelled. The marks are one character each, or empty for none.
struct Dialect {
  std::string separator = ",";
  std::string quote = "\"";
  std::string escape;
  std::string comment;
  std::string row_end = "\n";
  std::optional<std::string> null_text;
  bool trims = false;
  bool trims_unquoted = false;
  /// The flow names no separator, so a first row with no comma may show it to be a semicolon or a tab.
  bool detects_separator = false;
  std::uint64_t skipped_lines = 0;  ///< at the top
};

/// Ends a message about a first row that does not look like a header.
inline constexpr auto title_advice = "; if a title stands above the header, set Skip Top Rows";

}  // namespace sluice::formats::csv
