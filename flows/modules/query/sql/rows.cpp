#include <algorithm>

#include <sluice/flows/modules/query/sql/rows.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::query_module::sql {

void RowBlock::reserve(std::size_t more) {
  if (size_ + more - ended_ > records::max_record_size.bytes) {
    throw Error("a row takes more than {}", to_text(records::max_record_size));
  }
  bytes_.resize(std::max(size_ + more, 2 * bytes_.size()));
}

char* RowBlock::extend(std::size_t cell_size) {
  const auto size = static_cast<std::uint32_t>(cell_size);
  const std::size_t prefix = size < long_cell_mark ? 1 : 1 + sizeof size;
  char* const start = grow(prefix + cell_size);
  *start = static_cast<char>(std::min<std::uint32_t>(size, long_cell_mark));
  if (prefix > 1) std::memcpy(start + 1, &size, sizeof size);
  return start + prefix;
}

void RowBlock::add_value(const records::Value& value) {
  if (value.kind() != records::Kind::number || value.avro_tag() != records::AvroTag::none) {
    return add_cell(to_cell(value, buffer_));
  }
  char* const cell = extend(1 + value.text().size());
  *cell = number_tag;
  std::memcpy(cell + 1, value.text().data(), value.text().size());
}

void RowBlock::end_row(std::uint64_t number, std::uint32_t hash) {
  const RowHeader header{number, hash, static_cast<std::uint32_t>(size_ - cells_start())};
  std::memcpy(bytes_.data() + ended_, &header, sizeof header);
  ended_ = size_;
  grow(sizeof header);
}

void RowBlock::clear() {
  ended_ = 0;
  size_ = sizeof(RowHeader);
  records_before = 0;
}

}  // namespace sluice::query_module::sql
