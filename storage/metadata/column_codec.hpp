#pragma once

// Encodes an AttributeColumns, or the cells of some of its flowfiles, column by column. What is read back has the same
// id. docs/internals/disk-format.md describes the format.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/attribute_columns.hpp>

namespace sluice::metadata {

/// Some of the flowfiles in an AttributeColumns, which must outlive it. Not thread-safe.
class ColumnSelection {
 public:
  explicit ColumnSelection(const AttributeColumns& columns) : columns_(&columns) {}

  /// In any order, and perhaps repeatedly. A serial that has no cells is ignored.
  void add(std::uint64_t serial) {
    if (const auto position = columns_->position_of(serial)) add_positions(*position, *position + 1);
  }
  void add_all() { add_positions(0, columns_->serials().size()); }

  /// At least as many bytes as write() adds.
  std::size_t max_bytes();

  void write(Encoder& out);

  /// Two of the pieces that write() is made of, for a caller that arranges them itself. The flowfiles must have been
  /// added in their order.
  void write_serials(Encoder& out) const;
  void write_cells(Encoder& out, const AttributeColumn& column) const;

  /// The start of write_cells(), which the cells' texts follow.
  void write_descriptors(Encoder& out, const AttributeColumn& column) const;

 private:
  /// Positions from `first` up to, but without, `end`.
  struct Run {
    std::size_t first;
    std::size_t end;
  };

  void add_positions(std::size_t first, std::size_t end) {
    if (!runs_.empty() && runs_.back().end == first) {
      runs_.back().end = end;
      return;
    }
    is_sorted_ = is_sorted_ && (runs_.empty() || runs_.back().end < first);
    runs_.push_back({first, end});
  }

  std::size_t sort_and_count();

  const AttributeColumns* columns_;
  std::vector<Run> runs_;
  bool is_sorted_ = true;  ///< the runs rise and do not overlap
};

void write_columns(Encoder& out, const AttributeColumns& columns);

/// Only the cells of these serials, which may be in any order.
void write_columns(Encoder& out, const AttributeColumns& columns, std::span<const std::uint64_t> serials);

/// Null if no flowfile's cells were written. Throws Error if the bytes are damaged.
std::shared_ptr<const AttributeColumns> read_columns(Decoder& in);

/// These read those pieces, for `count` flowfiles, and throw likewise.
std::vector<std::uint64_t> read_serials(Decoder& in, std::size_t count);
AttributeColumn read_cells(Decoder& in, AttributeName name, std::size_t count);

}  // namespace sluice::metadata
