#pragma once

// Collects the attribute changes of flowfiles that had the same attributes before, and makes one layer of them: a
// constant for each attribute that all got alike, and a column for each other one.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/model/attribute_layer.hpp>

namespace sluice {
class Environment;
}

namespace sluice::session {

/// Not thread-safe.
class ColumnBuilder {
 public:
  struct Result {
    AttributeChanges constants;
    std::shared_ptr<const AttributeColumns> columns;  ///< null if all flowfiles were changed alike
  };

  /// Adds a flowfile. Returns false, and adds nothing, if it cannot share a layer with those before it: its serial does
  /// not follow theirs, or the columns would get too large. The first is always added.
  bool add(std::uint64_t serial, const AttributeChanges& changes);

  bool empty() const { return count_ == 0; }
  std::size_t memory_bytes() const { return first_.memory_bytes() + column_bytes_; }

  /// Leaves the builder empty.
  Result take(Environment& environment);

 private:
  using Cell = AttributeColumn::Cell;

  /// The parts of an AttributeColumn.
  struct Cells {
    ByteBuffer texts;
    std::vector<std::uint32_t> ends;

    void append(const Cell& cell);
  };

  /// An attribute that any of the flowfiles has changed.
  struct Field {
    AttributeName name;
    Cell constant;          ///< the first flowfile's
    bool is_plain = false;  ///< `constant` is text, and would fit a cell
    bool varies = false;
    Cells cells;                                     ///< empty while it does not vary
    const AttributeChanges::Entry* entry = nullptr;  ///< in the changes that are being added
  };

  static std::vector<Cells>& spare_cells();

  bool add_if_alike(const AttributeChanges& changes);
  bool add_if_fitting(const AttributeChanges& changes);
  void make_fields();
  bool match_fields(const AttributeChanges& changes);
  bool may_vary(const AttributeChanges& changes) const;
  void vary(Field& field);

  AttributeChanges first_;  ///< the first flowfile's changes
  std::size_t count_ = 0;
  std::vector<std::uint64_t> serials_;  ///< as long as they rise, and are few enough for columns
  std::vector<Field> fields_;           ///< empty while all flowfiles have the changes `first_`
  std::size_t column_bytes_ = 0;
};

}  // namespace sluice::session
