#include <algorithm>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/model/attribute_columns.hpp>

namespace sluice {
namespace {

/// Serials that lie further apart than this, on average, are found by a binary search and not in a table.
constexpr std::uint64_t max_indexed_gap = 16;

/// Up to this size, all the texts serve as the bound for those of one flowfile. It is far below the limit on
/// attributes.
constexpr std::size_t max_unmeasured_bytes = max_attribute_bytes / 64;

std::size_t longest_row(const std::vector<AttributeColumn>& columns, std::size_t rows) {
  std::vector<std::size_t> bytes(rows);
  for (const AttributeColumn& column : columns) {
    for (std::size_t position = 0; position < rows; ++position) bytes[position] += column[position].text.size();
  }
  return std::ranges::max(bytes);
}

}  // namespace

AttributeColumn::AttributeColumn(AttributeName name, ByteBuffer texts, std::vector<std::uint32_t> ends)
    : name_(std::move(name)), texts_(std::move(texts)), ends_(std::move(ends)) {
  std::uint32_t states = 0;
  for (const std::uint32_t end : ends_) states |= end;
  is_all_text_ = (states & 3U) == 0;
}

std::size_t AttributeColumn::position_at(std::size_t offset) const {
  const auto found = std::ranges::partition_point(ends_, [&](std::uint32_t end) { return end >> 2U <= offset; });
  return static_cast<std::size_t>(found - ends_.begin());
}

void AttributeColumn::reserve(std::size_t cells, std::size_t bytes) {
  ends_.reserve(cells);
  texts_.reserve(bytes);
}

void AttributeColumn::shrink_to_fit() {
  if (texts_.capacity() - texts_.size() > texts_.size() / 8) texts_ = ByteBuffer(texts_.view());
  if (ends_.capacity() - ends_.size() > ends_.size() / 8) ends_.shrink_to_fit();
}

std::size_t AttributeColumn::memory_bytes() const {
  return sizeof(AttributeColumn) + name_.name().size() + texts_.capacity() + ends_.capacity() * sizeof(std::uint32_t);
}

AttributeColumns::AttributeColumns(const Uuid& id, std::vector<std::uint64_t> serials,
                                   std::vector<AttributeColumn> columns)
    : id_(id), serials_(std::move(serials)), columns_(std::move(columns)) {
  SLUICE_ASSERT(!serials_.empty() && serials_.size() <= max_rows);
  serials_.shrink_to_fit();
  const std::uint64_t span = serials_.back() - serials_.front();
  is_dense_ = span == serials_.size() - 1;
  if (!is_dense_ && span < max_indexed_gap * serials_.size()) {
    positions_.assign(span + 1, no_position);
    for (std::size_t position = 0; position < serials_.size(); ++position) {
      positions_[serials_[position] - serials_.front()] = static_cast<std::uint16_t>(position);
    }
  }
  memory_bytes_ =
      sizeof(AttributeColumns) + serials_.size() * sizeof(std::uint64_t) + positions_.size() * sizeof(std::uint16_t);
  std::size_t text_bytes = 0;
  for (AttributeColumn& column : columns_) {
    SLUICE_ASSERT(column.size() == serials_.size());
    column.shrink_to_fit();
    hashes_.push_back(AttributeKey(column.name()).hash());
    memory_bytes_ += column.memory_bytes();
    flowfile_bytes_ += column.name().name().size();
    text_bytes += column.texts().size();
  }
  flowfile_bytes_ += text_bytes <= max_unmeasured_bytes ? text_bytes : longest_row(columns_, serials_.size());
}

std::optional<std::size_t> AttributeColumns::search(std::uint64_t serial) const {
  const auto found = std::ranges::lower_bound(serials_, serial);
  if (found == serials_.end() || *found != serial) return std::nullopt;
  return static_cast<std::size_t>(found - serials_.begin());
}

std::shared_ptr<const AttributeColumns> AttributeColumns::select(std::span<const std::uint64_t> serials) const {
  std::vector<std::uint64_t> kept;
  std::vector<std::size_t> positions;
  for (const std::uint64_t serial : serials) {
    if (const std::optional<std::size_t> position = position_of(serial)) {
      kept.push_back(serial);
      positions.push_back(*position);
    }
  }
  if (kept.empty()) return nullptr;
  std::vector<AttributeColumn> selected;
  selected.reserve(columns_.size());
  for (const AttributeColumn& column : columns_) {
    std::size_t bytes = 0;
    for (const std::size_t position : positions) bytes += column[position].text.size();
    AttributeColumn& copy = selected.emplace_back(column.name());
    copy.reserve(positions.size(), bytes);
    for (const std::size_t position : positions) copy.append(column[position]);
  }
  return std::make_shared<AttributeColumns>(id_, std::move(kept), std::move(selected));
}

}  // namespace sluice
