#include <utility>

#include <sluice/flows/modules/archive/excel/sheet_reader.hpp>

namespace sluice::archive_module::excel {
namespace {

constexpr std::size_t letters = 26;

/// Up to the column XFD.
constexpr std::size_t max_columns = 16'384;

/// Of a reference such as `B7`. At least `max_columns` if it names none.
std::size_t column_of(std::string_view reference) {
  std::size_t number = 0;
  for (const char letter : reference) {
    if (letter < 'A' || letter > 'Z' || number > max_columns) break;
    number = number * letters + static_cast<std::size_t>(letter - 'A') + 1;
  }
  return number > 0 ? number - 1 : max_columns;
}

CellType type_of(std::string_view code) {
  if (code.empty() || code == "n") return CellType::number;
  if (code == "s") return CellType::shared_string;
  if (code == "b") return CellType::boolean;
  return code == "d" ? CellType::iso_date : CellType::text;
}

}  // namespace

std::string cell_name(std::size_t column, std::uint64_t row) {
  std::string name;
  for (++column; column > 0; column = (column - 1) / letters) {
    name.insert(name.begin(), static_cast<char>('A' + (column - 1) % letters));
  }
  return name + std::to_string(row);
}

std::optional<SheetRow> SheetReader::next() {
  while (!complete_.empty() || parse_chunk()) {
    if (complete_.empty()) continue;
    SheetRow row = std::move(complete_.front());
    complete_.pop_front();
    std::size_t bytes = 0;
    for (Cell& cell : row.cells) {
      if (cell.type == CellType::shared_string) {
        workbook_.resolve_string(cell.text);
        cell.type = CellType::text;
      }
      if (cell.type == CellType::text) unescape(cell.text);
      limit_row_size(bytes += cell.text.size());
    }
    std::erase_if(row.cells, [](const Cell& cell) { return cell.text.empty() && cell.type != CellType::uncalculated; });
    if (!row.cells.empty()) return row;
  }
  return std::nullopt;
}

void SheetReader::start(std::string_view name, const XmlAttributes& attributes) {
  if (cell_) {
    elements_.start(name);
    has_formula_ = has_formula_ || name == "f";
    // An inline string may come after a copy of itself.
    if (name == "is") cell_->text.clear();
    has_value_element_ = has_value_element_ || elements_.is_in_value();
  } else if (!is_in_data_) {
    is_in_data_ = name == "sheetData";
  } else if (name == "c") {
    start_cell(attributes);
  } else if (name == "row") {
    const std::int64_t stated = parse_integer(attributes.find("r")).value_or(0);
    row_.number = stated > 0 ? static_cast<std::uint64_t>(stated) : row_.number + 1;
    row_.cells.clear();
    row_bytes_ = next_column_ = 0;
  }
}

void SheetReader::start_cell(const XmlAttributes& attributes) {
  Cell& cell = cell_.emplace(Cell{.column = next_column_});
  has_formula_ = has_value_element_ = false;
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    const std::string_view name = attributes.name(index);
    const std::string_view value = attributes.value(index);
    if (name == "r") cell.column = column_of(value);
    if (name == "t") cell.type = type_of(value);
    if (name == "s") cell.format = workbook_.format_of(static_cast<std::uint64_t>(parse_integer(value).value_or(0)));
  }
  if (cell.column < next_column_ || cell.column >= max_columns) {
    throw Error("the workbook is damaged: in row {} of the sheet {}, a cell is out of order or past the last column",
                row_.number, quote(sheet_));
  }
  next_column_ = cell.column + 1;
}

void SheetReader::end(std::string_view name) {
  elements_.end(name);
  if (cell_ && name == "c") {
    const bool has_result = !cell_->text.empty() || (cell_->type == CellType::text && has_value_element_);
    if (has_formula_ && !has_result) cell_->type = CellType::uncalculated;
    if (has_formula_ || has_result) row_.cells.push_back(std::move(*cell_));
    cell_.reset();
  } else if (name == "row" && !row_.cells.empty()) {
    complete_.push_back({row_.number, std::exchange(row_.cells, {})});
    row_.cells.reserve(complete_.back().cells.size());
  } else if (name == "sheetData") {
    is_in_data_ = false;
  }
}

void SheetReader::characters(std::string_view text) {
  if (!cell_ || !elements_.is_in_value()) return;
  limit_row_size(row_bytes_ += text.size());
  cell_->text += text;
}

}  // namespace sluice::archive_module::excel
