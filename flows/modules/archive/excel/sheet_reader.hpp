#pragma once

// Reads the rows of one sheet, a few at a time.

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/archive/excel/workbook.hpp>

namespace sluice::archive_module::excel {

enum class CellType : std::uint8_t {
  number,
  text,  ///< also an error, such as `#N/A`
  boolean,
  iso_date,
  shared_string,  ///< which SheetReader::next() has replaced by its text
  uncalculated,   ///< a formula whose result the file does not store
};

struct Cell {
  std::size_t column = 0;  ///< from 0
  CellType type = CellType::number;
  FormatKind format = FormatKind::number;
  std::string text;
};

struct SheetRow {
  std::uint64_t number = 0;  ///< from 1
  std::vector<Cell> cells;   ///< those that are not empty, from left to right
};

/// Such as `B7`.
std::string cell_name(std::size_t column, std::uint64_t row);

/// It must not outlive the workbook.
class SheetReader final : public PartParser {
 public:
  SheetReader(Workbook& workbook, const Sheet& sheet)
      : PartParser(workbook.package(), sheet.part), workbook_(workbook), sheet_(sheet.name) {}

  /// The next row that is not empty. Throws Error.
  std::optional<SheetRow> next();

 private:
  void start(std::string_view name, const XmlAttributes& attributes) override;
  void end(std::string_view name) override;
  void characters(std::string_view text) override;

  void start_cell(const XmlAttributes& attributes);

  Workbook& workbook_;
  std::string sheet_;
  std::deque<SheetRow> complete_;
  ValueElements elements_;

  SheetRow row_;
  std::size_t row_bytes_ = 0;
  std::size_t next_column_ = 0;
  bool is_in_data_ = false;
  std::optional<Cell> cell_;
  bool has_formula_ = false;
  bool has_value_element_ = false;
};

}  // namespace sluice::archive_module::excel
