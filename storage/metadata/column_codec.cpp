#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>

#include <sluice/flows/base/error.hpp>
#include <sluice/storage/metadata/column_codec.hpp>

namespace sluice::metadata {
namespace {

using State = AttributeColumn::State;

// A cell is stored as its *descriptor*: four times the size of its text, plus its state. All descriptors of a column
// take as many bytes as the largest needs, and are stored as planes: first every low byte, then every second byte, and
// so on. Planes are quick to write and read, and compress well.
constexpr std::size_t max_planes = sizeof(std::uint32_t);

[[noreturn]] void damaged() {
  throw Error("stored attribute columns are damaged: restore the data directory from a backup");
}

/// The texts of the cells from `first` up to, but without, `end`.
std::string_view texts_between(const AttributeColumn& column, std::size_t first, std::size_t end) {
  return {column[first].text.begin(), column[end - 1].text.end()};
}

bool have_distinct_names(const std::vector<AttributeColumn>& columns) {
  std::vector<std::string_view> names;
  names.reserve(columns.size());
  for (const AttributeColumn& column : columns) names.emplace_back(column.name().name());
  std::ranges::sort(names);
  return std::ranges::adjacent_find(names) == names.end();
}

}  // namespace

/// Makes the runs rise without overlapping, and returns how many positions they have.
std::size_t ColumnSelection::sort_and_count() {
  if (!is_sorted_) {
    std::ranges::sort(runs_, {}, &Run::first);
    auto last = runs_.begin();
    for (const Run& run : runs_) {
      if (run.first <= last->end) {
        last->end = std::max(last->end, run.end);
      } else {
        *++last = run;
      }
    }
    runs_.erase(last + 1, runs_.end());
    is_sorted_ = true;
  }
  std::size_t count = 0;
  for (const Run& run : runs_) count += run.end - run.first;
  return count;
}

std::size_t ColumnSelection::max_bytes() {
  const std::size_t count = sort_and_count();
  std::size_t bytes = sizeof(Uuid) + 2 * max_number_bytes + count * (max_number_bytes + 1);
  if (count == 0) return bytes;
  for (const AttributeColumn& column : columns_->columns()) {
    bytes += column.name().name().size() + 2 * max_number_bytes + count * max_planes;
    for (const Run& run : runs_) bytes += texts_between(column, run.first, run.end).size();
  }
  return bytes;
}

void ColumnSelection::write(Encoder& out) {
  const std::size_t count = columns_->columns().empty() ? 0 : sort_and_count();
  out.number(count);
  if (count == 0) return;
  out.uuid(columns_->id());
  write_serials(out);
  out.number(columns_->columns().size());
  for (const AttributeColumn& column : columns_->columns()) write_cells(out.text(column.name().name()), column);
}

void ColumnSelection::write_serials(Encoder& out) const {
  const std::vector<std::uint64_t>& serials = columns_->serials();
  std::uint64_t next = 0;
  for (const Run& run : runs_) {
    for (std::size_t first = run.first; first < run.end;) {
      std::size_t end = serials[run.end - 1] - serials[first] == run.end - 1 - first ? run.end : first + 1;
      while (end < run.end && serials[end] == serials[end - 1] + 1) ++end;
      out.number(serials[first] - next).number(end - first);
      next = serials[end - 1] + 1;
      first = end;
    }
  }
}

void ColumnSelection::write_cells(Encoder& out, const AttributeColumn& column) const {
  write_descriptors(out, column);
  for (const Run& run : runs_) out.raw(texts_between(column, run.first, run.end));
}

void ColumnSelection::write_descriptors(Encoder& out, const AttributeColumn& column) const {
  std::array<std::uint32_t, AttributeColumns::max_rows> descriptors;
  std::size_t count = 0;
  std::uint32_t bits = 0;
  for (const Run& run : runs_) {
    for (std::size_t position = run.first; position < run.end; ++position) {
      const AttributeColumn::Cell cell = column[position];
      descriptors[count] = AttributeColumn::end_of(cell.text.size(), cell.state);
      bits |= descriptors[count++];
    }
  }
  const std::size_t planes = (std::size_t{32} - static_cast<std::size_t>(std::countl_zero(bits | 1U)) + 7) / 8;
  char* next = out.number(planes).extend(planes * count);
  for (std::size_t plane = 0; plane < planes; ++plane, next += count) {
    for (std::size_t index = 0; index < count; ++index)
      next[index] = static_cast<char>(descriptors[index] >> (8 * plane));
  }
}

void write_columns(Encoder& out, const AttributeColumns& columns) {
  ColumnSelection selection(columns);
  selection.add_all();
  selection.write(out);
}

void write_columns(Encoder& out, const AttributeColumns& columns, std::span<const std::uint64_t> serials) {
  ColumnSelection selection(columns);
  for (const std::uint64_t serial : serials) selection.add(serial);
  selection.write(out);
}

std::vector<std::uint64_t> read_serials(Decoder& in, std::size_t count) {
  std::vector<std::uint64_t> serials;
  serials.reserve(count);
  for (std::uint64_t next = 0; serials.size() < count;) {
    next += in.number();
    const std::uint64_t length = in.number();
    if (length == 0 || length > count - serials.size()) damaged();
    if (next + (length - 1) < next || (!serials.empty() && next <= serials.back())) damaged();
    for (std::uint64_t left = length; left > 0; --left) serials.push_back(next++);
  }
  return serials;
}

AttributeColumn read_cells(Decoder& in, AttributeName name, std::size_t count) {
  const std::uint64_t planes = in.number();
  if (planes == 0 || planes > max_planes) damaged();
  std::vector<std::uint32_t> cells(count);
  for (std::uint64_t plane = 0; plane < planes; ++plane) {
    const std::string_view bytes = in.raw(count);
    for (std::size_t position = 0; position < count; ++position) {
      cells[position] |= std::uint32_t{static_cast<unsigned char>(bytes[position])} << (8 * plane);
    }
  }
  std::size_t end = 0;
  for (std::uint32_t& cell : cells) {
    const auto state = static_cast<State>(cell & 3U);
    const std::size_t size = cell >> 2U;
    if ((state == State::unset || state == State::removed) && size > 0) damaged();
    end += size;
    cell = AttributeColumn::end_of(end, state);
  }
  if (end > AttributeColumn::max_bytes) damaged();
  return {std::move(name), ByteBuffer(in.raw(end)), std::move(cells)};
}

std::shared_ptr<const AttributeColumns> read_columns(Decoder& in) {
  // Each cell takes a byte at least, so what is allocated here is in proportion to what is read.
  const std::size_t count = in.count();
  if (count == 0) return nullptr;
  if (count > AttributeColumns::max_rows) damaged();
  const Uuid id = in.uuid();
  std::vector<std::uint64_t> serials = read_serials(in, count);
  std::vector<AttributeColumn> columns;
  for (std::size_t left = in.count(); left > 0; --left)
    columns.push_back(read_cells(in, AttributeName(std::string(in.text())), count));
  if (columns.empty() || !have_distinct_names(columns)) damaged();
  return std::make_shared<AttributeColumns>(id, std::move(serials), std::move(columns));
}

}  // namespace sluice::metadata
