#pragma once

// The attributes whose values differ between siblings. When ExtractText gives each of 5,000 lines an `ip`, the result
// is one column: a buffer with the 5,000 texts, and where each ends. A flowfile finds its value by Row::serial, so
// routing, cloning or queueing it never touches the columns.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/flows/base/byte_buffer.hpp>
#include <sluice/flows/base/uuid.hpp>
#include <sluice/flows/model/attributes.hpp>

namespace sluice {

/// The values of one attribute, by position. A value, which is immutable once it is in an AttributeColumns.
class AttributeColumn {
 public:
  /// The numbers are stored on disk.
  enum class State : std::uint8_t {
    text = 0,
    unset = 1,    ///< the flowfile has the value that it would have without this column
    removed = 2,  ///< the flowfile does not have the attribute
    masked = 3,   ///< see AttributeChanges::Source::masked
  };

  struct Cell {
    State state = State::unset;
    std::string_view text;  ///< empty if it is unset or removed

    bool operator==(const Cell&) const = default;
  };

  /// The most that the texts of one column may take.
  static constexpr std::size_t max_bytes = (std::size_t{1} << 30U) - 1;

  explicit AttributeColumn(AttributeName name) : name_(std::move(name)) {}

  /// A column with these texts. Each of `ends` is what end_of() gives, and they must not fall or pass the texts' end.
  AttributeColumn(AttributeName name, ByteBuffer texts, std::vector<std::uint32_t> ends);

  /// How a cell is kept: where its text ends in texts(), and its state.
  static constexpr std::uint32_t end_of(std::size_t offset, State state) {
    return static_cast<std::uint32_t>(offset) << 2U | static_cast<std::uint32_t>(state);
  }

  const AttributeName& name() const { return name_; }
  std::size_t size() const { return ends_.size(); }

  Cell operator[](std::size_t position) const {
    const std::uint32_t start = position == 0 ? 0 : ends_[position - 1] >> 2U;
    const std::uint32_t end = ends_[position];
    return {static_cast<State>(end & 3U), {texts_.data() + start, (end >> 2U) - start}};
  }

  /// The texts of all cells, one after another.
  std::string_view texts() const { return texts_.view(); }

  /// The position of the cell that holds this byte of texts().
  std::size_t position_at(std::size_t offset) const;

  /// Whether every cell is State::text.
  bool is_all_text() const { return is_all_text_; }

  /// The caller keeps the texts within `max_bytes`.
  void append(const Cell& cell) {
    texts_.append(cell.text);
    ends_.push_back(end_of(texts_.size(), cell.state));
    is_all_text_ = is_all_text_ && cell.state == State::text;
  }

  void reserve(std::size_t cells, std::size_t bytes);
  void shrink_to_fit();
  std::size_t memory_bytes() const;

 private:
  AttributeName name_;
  ByteBuffer texts_;
  std::vector<std::uint32_t> ends_;
  bool is_all_text_ = true;
};

/// Columns with a cell each for the same flowfiles. Immutable.
class AttributeColumns {
 public:
  static constexpr std::size_t max_rows = 8192;

  /// `serials` rise, and there is at least one. Each column has a name of its own, and a cell for each serial.
  AttributeColumns(const Uuid& id, std::vector<std::uint64_t> serials, std::vector<AttributeColumn> columns);

  /// Stands for the values: two objects with the same id have the same columns, and agree on each serial that both
  /// have. A selection keeps the id, and so does what is read back from the disk.
  const Uuid& id() const { return id_; }

  const std::vector<std::uint64_t>& serials() const { return serials_; }
  const std::vector<AttributeColumn>& columns() const { return columns_; }

  const AttributeColumn* find(AttributeKey key) const {
    for (std::size_t index = 0; index < hashes_.size(); ++index) {
      if (hashes_[index] == key.hash() && columns_[index].name().name() == key.name()) return &columns_[index];
    }
    return nullptr;
  }

  /// Where a flowfile's cells are. One that is not among the serials counts as unset in every column.
  std::optional<std::size_t> position_of(std::uint64_t serial) const {
    const std::uint64_t distance = serial - serials_.front();
    if (is_dense_) return distance < serials_.size() ? std::optional(distance) : std::nullopt;
    if (distance >= positions_.size()) return search(serial);
    return positions_[distance] != no_position ? std::optional<std::size_t>(positions_[distance]) : std::nullopt;
  }

  /// The same columns with only these serials, which must rise. Null if it has none of them.
  std::shared_ptr<const AttributeColumns> select(std::span<const std::uint64_t> serials) const;

  std::size_t memory_bytes() const { return memory_bytes_; }

  /// The most that the names and texts of one flowfile take.
  std::size_t flowfile_bytes() const { return flowfile_bytes_; }

 private:
  static constexpr std::uint16_t no_position = UINT16_MAX;

  std::optional<std::size_t> search(std::uint64_t serial) const;

  Uuid id_;
  std::vector<std::uint64_t> serials_;
  std::vector<AttributeColumn> columns_;
  std::vector<std::uint32_t> hashes_;     ///< of the columns' names
  bool is_dense_ = false;                 ///< the serials have no gaps
  std::vector<std::uint16_t> positions_;  ///< by distance from the first serial; empty if the serials lie far apart
  std::size_t memory_bytes_ = 0;
  std::size_t flowfile_bytes_ = 0;
};

}  // namespace sluice
