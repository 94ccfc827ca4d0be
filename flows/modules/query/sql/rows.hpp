#pragma once

// Rows in the form in which they pass between threads and are stored: a header, and then each cell after its size.

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <sluice/flows/modules/query/sql/cells.hpp>

namespace sluice::query_module::sql {

struct RowHeader {
  std::uint64_t number = 0;  ///< of the record that it comes from, or zero
  std::uint32_t hash = 0;    ///< of its key
  std::uint32_t size = 0;    ///< of its cells
};

struct Row {
  RowHeader header;
  std::string_view cells;
};

/// A size below this takes one byte. A larger one takes four more.
inline constexpr unsigned char long_cell_mark = 255;

/// Removes the first cell.
inline std::string_view take_cell(std::string_view& cells) {
  std::uint32_t size = static_cast<unsigned char>(cells.front());
  cells.remove_prefix(1);
  if (size == long_cell_mark) {
    std::memcpy(&size, cells.data(), sizeof size);
    cells.remove_prefix(sizeof size);
  }
  const std::string_view cell = cells.substr(0, size);
  cells.remove_prefix(size);
  return cell;
}

/// Removes the first row from the bytes of a RowBlock.
inline Row take_row(std::string_view& rows) {
  Row row;
  std::memcpy(&row.header, rows.data(), sizeof row.header);
  row.cells = {rows.data() + sizeof row.header, row.header.size};
  rows.remove_prefix(sizeof row.header + row.header.size);
  return row;
}

/// Rows, one after another. Add the cells of a row, and then end it.
class RowBlock {
 public:
  /// Both throw Error if the row gets larger than a record may be.
  void add_cell(std::string_view cell) { std::memcpy(extend(cell.size()), cell.data(), cell.size()); }
  void add_value(const records::Value& value);

  /// Adds what Row::cells holds, or a part of that which ends between cells.
  void add_cells(std::string_view cells) { std::memcpy(grow(cells.size()), cells.data(), cells.size()); }

  /// Of the row that has not ended.
  std::string_view open_cells() const { return {bytes_.data() + cells_start(), size_ - cells_start()}; }

  void end_row(std::uint64_t number, std::uint32_t hash);

  /// The rows that have ended.
  std::string_view rows() const { return {bytes_.data(), ended_}; }
  void clear();

  /// Add it to the number in each header.
  std::uint64_t records_before = 0;

 private:
  std::size_t cells_start() const { return ended_ + sizeof(RowHeader); }
  char* grow(std::size_t size) {
    if (size_ + size > bytes_.size()) reserve(size);
    return bytes_.data() + std::exchange(size_, size_ + size);
  }
  void reserve(std::size_t more);
  char* extend(std::size_t cell_size);

  std::string bytes_ = std::string(sizeof(RowHeader), '\0');  ///< may be longer than what it holds
  std::size_t ended_ = 0;
  std::size_t size_ = sizeof(RowHeader);
  std::string buffer_;
};

}  // namespace sluice::query_module::sql
