#pragma once

// Gathers the records of a row group as columns of Parquet's physical types. It is compact, since a processor may have
// thousands of outputs open.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/sdk/records.hpp>

namespace sluice::parquet_module {

/// A column, with those that are nested in it. The file's rows are a `group`.
class ColumnBuffer {
 public:
  enum class Layout {
    boolean,
    int32,
    int64,
    float32,
    float64,
    text,
    bytes,
    group,  ///< a record, or a choice with a child for each option
    list,   ///< its one child has the elements
    map,    ///< its one child is a group of the keys and the values
  };

  /// What a cell takes, besides the bytes of a text.
  static constexpr std::size_t cell_bytes = sizeof(std::uint64_t) + 1;

  /// For records of that type, which must outlive it and its copies. Throws Error if Parquet cannot describe the type.
  static ColumnBuffer of_records(const records::Type& type);

  /// Adds a row, and returns the bytes that it takes. Throws CoercionError, and then adds nothing.
  std::size_t add_record(const records::Value& fields, const records::Coercion& coercion);

  /// Keeps the first rows, and the memory.
  void truncate(std::size_t count);

  const std::string& name() const { return name_; }
  const records::Type& type() const { return *type_; }
  Layout layout() const { return layout_; }
  const std::vector<ColumnBuffer>& children() const { return children_; }

  std::size_t size() const { return is_set_.size(); }
  bool is_set(std::size_t row) const { return is_set_[row] != 0; }

  /// An integer or a boolean, or the bits of a float or a double.
  std::uint64_t cell(std::size_t row) const { return cells_[row]; }

  /// Where a row's items begin in the child of a list or a map. `row` may be size().
  std::size_t start(std::size_t row) const { return row == 0 ? 0 : cells_[row - 1]; }

  std::string_view bytes(std::size_t row) const { return {bytes_.data() + start(row), cells_[row] - start(row)}; }

 private:
  struct Adding {
    const records::Coercion& coercion;
    std::size_t bytes = 0;
  };

  ColumnBuffer(std::string name, const records::Type& type, std::size_t level, std::size_t& column_count);

  void add(const records::Value& value, Adding& adding);
  void add_null(Adding& adding);
  void add_cell(std::uint64_t cell, Adding& adding);
  void add_bytes(std::string_view bytes, Adding& adding);
  template <class Number>
  bool add_number(const records::Value& value, Adding& adding);
  bool add_decimal(const records::Value& value, Adding& adding);
  /// Returns false if the value must be converted first.
  bool add_as_it_is(const records::Value& value, Adding& adding);
  void add_fields(const records::Value& object, Adding& adding);
  bool add_choice(const records::Value& value, Adding& adding);
  void add_elements(std::span<const records::Value> elements, Adding& adding);
  void add_entries(std::span<const records::Member> members, Adding& adding);

  std::string name_;
  const records::Type* type_;
  Layout layout_;
  std::vector<ColumnBuffer> children_;

  std::vector<std::uint8_t> is_set_;
  std::vector<std::uint64_t> cells_;  ///< for texts, lists and maps, where each ends. Groups have none
  std::string bytes_;
  std::vector<const records::Value*> aligned_;
};

}  // namespace sluice::parquet_module
