// The Scanner's heuristics: detecting the separator from the first rows, and hints for a row that it cannot read. None
// of this runs for each row.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/formats/csv/scanner.hpp>

namespace sluice::formats::csv {
namespace {

constexpr std::size_t sampled_rows = 20;

/// Counts of the possible separators outside quotes.
struct Separators {
  std::size_t commas = 0;
  std::size_t semicolons = 0;
  std::size_t tabs = 0;  ///< except after a comma, where they only align
};

Separators separators_in(std::string_view line, char quote) {
  Separators found;
  bool is_quoted = false;
  char last = 0;
  for (const char c : line) {
    if (c == quote) is_quoted = !is_quoted;
    if (is_quoted || (c == '\t' && last == ',')) continue;
    found.commas += c == ',' ? 1 : 0;
    found.semicolons += c == ';' ? 1 : 0;
    found.tabs += c == '\t' ? 1 : 0;
    last = c;
  }
  return found;
}

std::string_view first_line_of(std::string_view text) {
  return {text.begin(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; })};
}

}  // namespace

void Scanner::find_separator() {
  if (const std::string_view text(row_, end_);
      text.find(';') == std::string_view::npos && text.find('\t') == std::string_view::npos)
    return;
  std::vector<Separators> rows;
  for (std::string_view rest(row_, end_); !rest.empty() && rows.size() < sampled_rows;) {
    const std::string_view line = first_line_of(rest);
    if (line.size() == rest.size() && !text_.has_read_all() && !rows.empty()) break;  // it is truncated
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (trim(line).empty() || (!dialect_.comment.empty() && line.starts_with(dialect_.comment))) continue;
    rows.push_back(separators_in(trim(line), dialect_.quote[0]));
  }
  if (rows.empty()) return;

  const Separators& first = rows.front();
  if (first.commas == 0 && (first.semicolons == 0) != (first.tabs == 0)) {
    dialect_.separator.assign(1, first.tabs == 0 ? ';' : '\t');
    is_special_[static_cast<unsigned char>(dialect_.separator.front())] = true;
    has_found_separator_ = true;
    return;
  }
  for (const auto& [name, count] :
       {std::pair("semicolons", &Separators::semicolons), std::pair("tabs", &Separators::tabs)}) {
    const std::size_t usual = rows.back().*count;
    if (rows.size() < 2 || usual == 0 ||
        !std::all_of(rows.begin() + 1, rows.end(),
                     [&, member = count](const Separators& row) { return row.*member == usual; }))
      continue;
    if (first.*count == usual) {
      fail(fmt::format("the cells may be separated by commas or by {}: set Value Separator", name));
    }
    if (first.*count == 0 && rows.size() > 2 && rows[1].commas == 0) {
      fail(
          fmt::format("the next rows seem to be separated by {}: if this is a title above the header, set Skip Top "
                      "Rows; if not, set Value Separator",
                      name));
    }
  }
}

std::size_t Scanner::usual_cell_count(std::size_t header_rows) const {
  Scanner sample(text_.content(), dialect_, codecs::ContentCharset(text_.charset()));
  std::map<std::size_t, std::size_t> rows_by_cells;
  records::Arena arena;
  for (std::size_t row = 0; row < header_rows + sampled_rows && sample.next(arena); ++row, arena.clear()) {
    if (row >= header_rows) ++rows_by_cells[sample.cells().size()];
  }
  const auto usual = std::ranges::max_element(rows_by_cells, {}, [](const auto& entry) { return entry.second; });
  return usual == rows_by_cells.end() ? 0 : usual->first;
}

std::string Scanner::separator_advice() const {
  const std::string_view row = first_line_of({row_, end_});
  std::string_view likeliest = dialect_.separator;
  for (const std::string_view other : {";", "\t", "|", ","}) {
    if (other == likeliest || row.find(other.front()) == std::string_view::npos) continue;
    if (std::ranges::count(row, other.front()) > std::ranges::count(row, likeliest.front())) likeliest = other;
  }
  if (likeliest == dialect_.separator) return {};
  return fmt::format("; its cells seem to be separated by {} and not {}: set Value Separator", quote(likeliest),
                     quote(dialect_.separator));
}

std::string Scanner::escape_advice() const {
  const std::string_view row(row_, at_);
  for (const std::string& mark : {dialect_.quote, dialect_.separator}) {
    if (dialect_.escape.empty() && !mark.empty() && row.find('\\' + mark) != std::string_view::npos) {
      return fmt::format(R"(; if \{} stands for {}, set Escape Character to \, with CSV Format custom)", mark, mark);
    }
  }
  return {};
}

}  // namespace sluice::formats::csv
