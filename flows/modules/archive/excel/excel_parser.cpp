#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <sluice/flows/modules/archive/excel/excel_parser.hpp>
#include <sluice/flows/modules/archive/excel/header_search.hpp>
#include <sluice/flows/modules/archive/excel/sheet_reader.hpp>

namespace sluice::archive_module::excel {
namespace {

using records::Kind;
using records::Value;

std::string column_name(std::size_t column) { return fmt::format("column_{}", column); }

/// Gives the second `a` the name `a_1`, unless another column has that.
void make_distinct(std::vector<std::string>& names) {
  std::set<std::string> taken(names.begin(), names.end());
  std::map<std::string, std::size_t> repeats;
  for (std::string& name : names) {
    const auto [place, is_first] = repeats.try_emplace(name);
    if (is_first) continue;
    while (!taken.insert(name).second) name = fmt::format("{}_{}", place->first, ++place->second);
  }
}

std::optional<Value> iso_value(const Cell& cell) {
  static const records::ValueFormats iso;
  std::string_view text = cell.text;
  // A cell has no time zone, though some programs write one.
  if (text.ends_with('Z')) text.remove_suffix(1);
  if (text.find('-') == std::string_view::npos) return iso.parse(Kind::time, text);
  const std::size_t clock = text.find('T');
  if (clock == std::string_view::npos) return iso.parse(Kind::date, text);
  const bool is_day = cell.format == FormatKind::date && text.find_first_not_of("0:.", clock + 1) == std::string::npos;
  return is_day ? iso.parse(Kind::date, text.substr(0, clock)) : iso.parse(Kind::timestamp, text);
}

class ExcelParser final : public records::RecordParser {
 public:
  ExcelParser(Content content, ParserOptions options)
      : options_(std::move(options)), workbook_(std::move(content)), sheets_(workbook_.sheets(options_.sheets)) {
    if (!options_.schema) return;
    for (const records::Field& field : options_.schema->fields()) names_.push_back(field.name);
  }

  std::vector<std::string> known_names() override {
    if (!options_.has_header) return {};
    while (held_.empty() && open_next_sheet()) {
    }
    return {names_.begin() + static_cast<std::ptrdiff_t>(first_column_), names_.end()};
  }

  void allow_ragged_rows() override { allows_ragged_ = true; }

  bool next(records::Record& record) override {
    while (!read_row()) {
      if (open_next_sheet()) continue;
      workbook_.verify_strings();
      return false;
    }
    record.cell_count_error = {};
    const std::size_t named = options_.has_header ? header_width_ : names_.size();
    const std::size_t end = row_.cells.back().column + 1;
    if (options_.has_header && end > named) {
      const std::string problem = fmt::format(
          "{} has a value, but the header in row {} ends before its column; name the column or, if that row is a "
          "title, set Starting Row to the header's row",
          place_of(row_.cells.back()), header_row_);
      if (!allows_ragged_) throw Error(problem);
      record.cell_count_error = record.arena.keep(problem);
    }
    while (names_.size() < end) {
      const bool is_surplus = options_.has_header || options_.schema;
      names_.push_back(is_surplus ? fmt::format("{}{}", records::surplus_field_prefix, names_.size())
                                  : column_name(names_.size()));
    }

    const std::size_t first = std::min(first_column_, row_.cells.front().column);
    const std::size_t width = options_.schema ? options_.schema->fields().size() : named;
    const auto members = record.arena.make<records::Member>(std::max(width, end) - first);
    for (std::size_t index = 0; index < members.size(); ++index) members[index].name = names_[first + index];
    for (const Cell& cell : row_.cells) members[cell.column - first].value = value_of(cell, record.arena);
    record.fields = Value::object(members);
    return true;
  }

  std::uint64_t progress() const override { return earlier_bytes_ + (reader_ ? reader_->parsed_bytes() : 0); }
  std::string location() const override { return fmt::format("sheet {}, row {}", quote(sheet_name()), row_.number); }

 private:
  const std::string& sheet_name() const { return sheets_[opened_ - 1].name; }

  std::string place_of(const Cell& cell) const {
    return fmt::format("sheet {}, cell {}", quote(sheet_name()), cell_name(cell.column, row_.number));
  }

  bool open_next_sheet() {
    if (opened_ == sheets_.size()) return false;
    earlier_bytes_ = progress();
    reader_.emplace(workbook_, sheets_[opened_++]);
    if (options_.has_header) read_header();
    return true;
  }

  std::optional<SheetRow> row_from_sheet() {
    std::optional<SheetRow> row = reader_ ? reader_->next() : std::nullopt;
    while (row && row->number < options_.starting_row.value_or(1)) row = reader_->next();
    return row;
  }

  bool read_row() {
    if (!held_.empty()) {
      row_ = std::move(held_.front());
      held_.erase(held_.begin());
      return true;
    }
    std::optional<SheetRow> row = row_from_sheet();
    if (row) row_ = std::move(*row);
    return row.has_value();
  }

  void read_header() {
    while (held_.size() < header_search_rows) {
      std::optional<SheetRow> row = row_from_sheet();
      if (!row) break;
      held_.push_back(std::move(*row));
    }
    if (held_.empty()) return;
    try {
      if (!options_.starting_row) {
        held_.erase(held_.begin(), held_.begin() + static_cast<std::ptrdiff_t>(find_header(held_)));
      }
    } catch (const Error& error) {
      throw Error("sheet {}: {}", quote(sheet_name()), error.what());
    }
    first_column_ = SIZE_MAX;
    for (const SheetRow& row : held_) first_column_ = std::min(first_column_, row.cells.front().column);

    read_row();
    header_row_ = row_.number;
    header_width_ = row_.cells.back().column + 1;
    names_.assign(header_width_, "");
    for (const Cell& cell : row_.cells) names_[cell.column] = name_in(cell);
    if (!held_.empty() && trim(options_.sheets).empty()) require_common_column();
    for (std::size_t column = 0; column < header_width_; ++column) {
      if (names_[column].empty()) names_[column] = column_name(column);
    }
    make_distinct(names_);
  }

  /// Keeps the lines of a cover sheet, or an unrelated table, from passing as records.
  void require_common_column() {
    if (first_names_.empty()) {
      first_sheet_ = sheet_name();
      first_names_.insert(names_.begin(), names_.end());
    } else if (std::ranges::none_of(names_, [&](auto& name) { return !name.empty() && first_names_.contains(name); })) {
      throw Error("the sheets {} and {} have no column in common; set Required Sheets to those that are to be read",
                  quote(first_sheet_), quote(sheet_name()));
    }
  }

  std::string name_in(const Cell& cell) const {
    static const records::ValueFormats iso{time::DatePattern("yyyy-MM-dd"), time::DatePattern("HH:mm:ss"),
                                           time::DatePattern("yyyy-MM-dd HH:mm:ss")};
    records::Arena arena;
    std::string buffer;
    return std::string(trim(records::to_text(value_of(cell, arena), iso, buffer)));
  }

  Value value_of(const Cell& cell, records::Arena& arena) const {
    std::optional<Value> value;
    switch (cell.type) {
      case CellType::number:
        value = number_value(cell.text, cell.format, workbook_.counts_from_1904(), arena);
        break;
      case CellType::iso_date:
        value = iso_value(cell);
        break;
      case CellType::boolean:
        return Value::boolean(cell.text == "1" || equals_ignoring_case(cell.text, "true"));
      case CellType::uncalculated:
        if (options_.allows_uncalculated) return {};
        throw Error(
            "{} has a formula with no stored result; open and save the workbook in a spreadsheet program, or set Allow "
            "Uncalculated Formulas to read it as null",
            place_of(cell));
      default:
        return Value::string(cell.text);
    }
    if (!value) throw Error("{} should hold a number or a date, and holds {}", place_of(cell), quote(cell.text));
    return *value;
  }

  ParserOptions options_;
  Workbook workbook_;
  std::vector<Sheet> sheets_;
  std::size_t opened_ = 0;
  std::optional<SheetReader> reader_;
  std::uint64_t earlier_bytes_ = 0;
  bool allows_ragged_ = false;

  std::vector<SheetRow> held_;  ///< read in the search for the header
  SheetRow row_;
  std::vector<std::string> names_;  ///< from column A
  std::size_t first_column_ = 0;    ///< of the table
  std::size_t header_width_ = 0;
  std::uint64_t header_row_ = 0;

  std::string first_sheet_;  ///< that has records
  std::set<std::string> first_names_;
};

}  // namespace

std::unique_ptr<records::RecordParser> excel_parser(Content content, ParserOptions options) {
  return std::make_unique<ExcelParser>(std::move(content), std::move(options));
}

}  // namespace sluice::archive_module::excel
