#include <algorithm>

#include <fmt/format.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::command {

void TextTable::add(std::vector<std::string> cells) {
  for (std::size_t column = 0; column < cells.size(); ++column) {
    cells[column] = printable(cells[column]);
    // No text is wider than it has bytes, and fmt pads by the real width.
    widths_.at(column) = std::max(widths_.at(column), cells[column].size());
  }
  rows_.push_back(std::move(cells));
}

std::string TextTable::text() const {
  std::string text;
  for (const auto& row : rows_) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += alignments_[column] == '<' ? fmt::format("{:<{}}  ", row[column], widths_[column])
                                         : fmt::format("{:>{}}  ", row[column], widths_[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string grouped(std::uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0U) == 0x80U) --most;
  return std::string(text.substr(0, most)) + "...";
}

}  // namespace sluice::command
