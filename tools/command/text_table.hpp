#pragma once

// Formatting tables and numbers for the terminal.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::command {

/// Rows of text in aligned columns.
class TextTable {
 public:
  /// One character for each column: `<` aligns it left, and `>` right.
  explicit TextTable(std::string_view alignments) : alignments_(alignments), widths_(alignments.size()) {}

  /// One cell for each column. Control characters are escaped.
  void add(std::vector<std::string> cells);

  std::string text() const;

 private:
  std::string alignments_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

/// `1,000,000`
std::string grouped(std::uint64_t number);

/// `1 error`, `2 errors`
std::string counted(std::uint64_t number, std::string_view noun);

/// At most `most` bytes of the text, cut between characters, with `...` if there was more.
std::string shortened(std::string_view text, std::size_t most = 100);

}  // namespace sluice::command
