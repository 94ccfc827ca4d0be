#include <algorithm>

#include <sluice/flows/modules/archive/excel/header_search.hpp>

namespace sluice::archive_module::excel {
namespace {

using Rows = std::span<const SheetRow>;

std::size_t cell_count(const SheetRow& row) { return row.cells.size(); }
std::size_t last_column(const SheetRow& row) { return row.cells.back().column; }
std::size_t most_cells(Rows rows) { return cell_count(*std::ranges::max_element(rows, {}, cell_count)); }

bool is_all_text(const SheetRow& row) {
  return std::ranges::all_of(row.cells, [](const Cell& cell) { return cell.type == CellType::text; });
}

bool follows_empty_row(Rows rows, std::size_t index) { return rows[index].number > rows[index - 1].number + 1; }

/// Such as a title at the left and a date at the right, which together span a narrow table.
bool is_short_heading(Rows rows, std::size_t index) {
  return cell_count(rows[index]) <= 2 && index + 1 < rows.size() && follows_empty_row(rows, index + 1) &&
         cell_count(rows[index + 1]) > cell_count(rows[index]) && is_all_text(rows[index + 1]);
}

/// The first row that fills most of the table's columns, and reaches as far to the right as all below it. Zero if there
/// is none.
std::size_t first_wide_row(Rows rows) {
  const std::size_t width = most_cells(rows);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (is_short_heading(rows, index)) continue;
    const std::size_t reach = last_column(*std::ranges::max_element(rows.subspan(index), {}, last_column));
    if (2 * cell_count(rows[index]) > width && last_column(rows[index]) == reach) return index;
  }
  return 0;
}

/// Whether the rows before that one are clearly not part of the table.
bool is_below_title(Rows rows, std::size_t index) {
  const std::size_t title_cells = most_cells(rows.first(index));
  const Rows data = rows.subspan(index + 1);
  const auto wider = std::ranges::count_if(data, [&](const SheetRow& row) { return cell_count(row) > title_cells; });
  if (title_cells >= cell_count(rows[index]) || 2 * wider < std::ssize(data)) return false;
  if (follows_empty_row(rows, index)) return title_cells <= 2 || 2 * title_cells <= cell_count(rows[index]);
  return title_cells == 1 && is_all_text(rows[index]);
}

Error two_headers(const SheetRow& first, const SheetRow& second) {
  return Error("row {} may be the header, or a title above the header in row {}; set Starting Row to the header's row",
               first.number, second.number);
}

}  // namespace

std::size_t find_header(std::span<const SheetRow> rows) {
  const std::size_t wide = first_wide_row(rows);
  const SheetRow& first = rows.front();
  const std::size_t width = most_cells(rows);
  if (wide == 0) {
    // A title is as wide as a table of one column.
    if (width == 1 && rows.size() > 2 && follows_empty_row(rows, 1) && is_all_text(rows[1])) {
      throw two_headers(first, rows[1]);
    }
    return 0;
  }
  // A header may leave the first of two columns without a name, as it does for the index of a data frame.
  if (wide == 1 && width == 2 && !follows_empty_row(rows, 1) && last_column(first) == last_column(rows[1])) return 0;
  if (is_below_title(rows, wide)) return wide;
  if (2 * cell_count(first) <= width) throw two_headers(first, rows[wide]);
  return 0;
}

}  // namespace sluice::archive_module::excel
