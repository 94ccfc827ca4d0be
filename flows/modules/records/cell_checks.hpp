#pragma once

// The schema of ValidateCsv: a list such as `ParseInt(), Optional(StrMinMax(2,3))`, with a check for each column.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace sluice::records_module {

/// What the checks have seen in one column of one flowfile.
using SeenCells = std::unordered_set<std::string>;

struct CellCheck {
  /// Empty for a column that is not checked. Gets no empty cell unless `judges_empty`.
  std::function<bool(std::string_view cell, SeenCells& seen)> accepts;
  std::string complaint;  ///< follows the cell's value in a message
  bool is_optional = false;
  bool judges_empty = false;

  bool passes(std::string_view cell, SeenCells& seen) const {
    if (!accepts || (cell.empty() && is_optional)) return true;
    return (!cell.empty() || judges_empty) && accepts(cell, seen);
  }
};

/// Cheap to copy, and safe to use from several threads.
class CellChecks {
 public:
  /// Throws Error if the schema is not valid.
  explicit CellChecks(std::string_view schema);

  const std::vector<CellCheck>& columns() const { return *columns_; }

 private:
  std::shared_ptr<const std::vector<CellCheck>> columns_;
};

}  // namespace sluice::records_module
