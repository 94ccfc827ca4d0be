#pragma once

// The separators, quotes and other settings of one CSV file.

#include <cstdint>
#include <optional>
#include <string>

namespace sluice::formats::csv {

/// The separator, quote, escape and comment marker are one character each, or empty for none.
struct Dialect {
  std::string separator = ",";
  std::string quote = "\"";
  std::string escape;
  std::string comment;
  std::string row_end = "\n";
  std::optional<std::string> null_text;
  bool trims = false;
  bool trims_unquoted = false;
  /// Set if the flow gives no separator. A first row with no comma may then show that it is a semicolon or a tab.
  bool detects_separator = false;
  std::uint64_t skipped_lines = 0;  ///< at the top
  /// For passing rows on unchanged: only empty lines are skipped, and bytes need not be valid in the character set.
  bool is_verbatim = false;
};

/// A hint to append to an error about a first row that does not look like a header.
inline constexpr auto title_advice = "; if a title stands above the header, set Skip Top Rows";

}  // namespace sluice::formats::csv
