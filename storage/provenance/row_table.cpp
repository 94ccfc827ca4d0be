#include <algorithm>
#include <array>
#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/storage/provenance/row_table.hpp>

namespace sluice::provenance {
namespace {

/// A range of serials spans gaps of up to this size, so a router's selection is one range.
constexpr std::uint64_t max_serial_gap = 32;

/// Room for the bytes of this many rows is made at a time.
constexpr std::size_t rows_per_stretch = 256;
constexpr std::size_t max_step_bytes = 5 * max_number_bytes;

constexpr std::array fields{&Row::serial, &Row::measure, &Row::offset, &Row::length};

[[noreturn]] void damaged() { throw Error("a block of events is damaged: it has more rows than its events need"); }

// The differences wrap around, and are stored as signed numbers.
Row step_between(const Row& last, const Row& row) {
  return {row.serial - last.serial, row.measure - row.length, row.offset - last.offset - last.length, row.length};
}

Row step_from(const Row& last, const Row& step) {
  return {last.serial + step.serial, step.measure + step.length, last.offset + last.length + step.offset, step.length};
}

bool is_same(const Row& one, const Row& other) {
  return ((one.serial ^ other.serial) | (one.measure ^ other.measure) | (one.offset ^ other.offset) |
          (one.length ^ other.length)) == 0;
}

/// Writes what Encoder::number() does if `is_wanted`, and returns the end. It may overwrite two bytes beyond that.
/// Which fields a row has, and whether they take one byte or two, is unpredictable, so neither is a branch.
[[gnu::always_inline]] inline char* write_number_if(bool is_wanted, std::uint64_t value, char* out) {
  if (value >= 1U << 14U) [[unlikely]]
    return is_wanted ? write_number(value, out) : out;
  const std::uint64_t is_long = value >= 0x80 ? 1 : 0;
  out[0] = static_cast<char>((value & 0x7fU) | is_long << 7U);
  out[1] = static_cast<char>(value >> 7U);
  return out + ((1 + is_long) & (0 - static_cast<std::uint64_t>(is_wanted)));
}

[[gnu::always_inline]] inline char* write_field(std::uint64_t value, std::uint64_t written, char* out) {
  return write_number_if(value != written, (value << 1U) ^ (0 - (value >> 63U)), out);
}

/// Writes a step that is taken `repeats` times, with those of its fields that differ from `written`.
[[gnu::always_inline]] inline char* write_step(const Row& step, std::uint64_t repeats, const Row& written, char* out) {
  const auto bit = [](bool differs, unsigned index) { return static_cast<std::uint64_t>(differs) << index; };
  const std::uint64_t tag = repeats << fields.size() | bit(step.serial != written.serial, 0) |
                            bit(step.measure != written.measure, 1) | bit(step.offset != written.offset, 2) |
                            bit(step.length != written.length, 3);
  out = write_number(tag, out);
  out = write_field(step.serial, written.serial, out);
  out = write_field(step.measure, written.measure, out);
  out = write_field(step.offset, written.offset, out);
  return write_field(step.length, written.length, out);
}

}  // namespace

bool RowTable::Serials::absorb(const Serials& other) {
  if (other.first < first || other.first > last + max_serial_gap) return false;
  last = std::max(last, other.last);
  return true;
}

RowTable::Extent& RowTable::extent_of(const Siblings& siblings) {
  const void* storage = siblings.storage.get();
  if (storage != recent_extent_.first) recent_extent_ = {storage, &extents_[storage]};
  return *recent_extent_.second;
}

void RowTable::expect(const Siblings& siblings) {
  Extent& extent = extent_of(siblings);
  extent.first = std::min(extent.first, siblings.first);
  extent.end = std::max(extent.end, siblings.first + siblings.count);
  extent.uses += siblings.count;
}

std::uint64_t RowTable::add(const Siblings& siblings) {
  Extent& extent = extent_of(siblings);
  const std::size_t size = extent.end - extent.first;
  if (size > extent.uses) return append(siblings.rows());
  if (extent.position == UINT64_MAX) extent.position = append({siblings.storage->data() + extent.first, size});
  return extent.position + (siblings.first - extent.first);
}

std::uint64_t RowTable::append(std::span<const Row> rows) {
  // Local copies stay in registers, which members would not while bytes are written.
  Row last = last_;
  Row step = step_;
  Row written = written_step_;
  std::uint64_t repeats = repeats_;
  for (std::size_t first = 0; first < rows.size(); first += rows_per_stretch) {
    const std::size_t end = std::min(rows.size(), first + rows_per_stretch);
    char* out = out_.extend((end - first) * max_step_bytes);
    for (std::size_t index = first; index < end; ++index) {
      const Row next = step_between(last, rows[index]);
      if (!is_same(next, step)) {
        if (repeats > 0) out = write_step(step, std::exchange(repeats, 0), std::exchange(written, step), out);
        step = next;
      }
      ++repeats;
      if (next.serial > max_serial_gap || rows[index].serial < last.serial) gaps_.push_back(count_ + index);
      last = rows[index];
    }
    out_.truncate(static_cast<std::size_t>(out - out_.data()));
  }
  last_ = last;
  step_ = step;
  written_step_ = written;
  repeats_ = repeats;
  return std::exchange(count_, count_ + rows.size());
}

const std::vector<RowTable::Serials>& RowTable::serials_of(std::span<const Row> rows, std::uint64_t position) {
  serials_.clear();
  auto gap = std::ranges::upper_bound(gaps_, position);
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    end = gap != gaps_.end() ? std::min<std::size_t>(*gap++ - position, rows.size()) : rows.size();
    serials_.push_back({rows[first].serial, rows[end - 1].serial});
  }
  return serials_;
}

std::string RowTable::take() {
  std::array<char, max_step_bytes> last{};
  const char* end = repeats_ > 0 ? write_step(step_, repeats_, written_step_, last.data()) : last.data();
  return Encoder()
      .number(count_)
      .raw(out_.view())
      .raw({last.data(), static_cast<std::size_t>(end - last.data())})
      .take();
}

std::vector<Row> RowTable::decode(std::string_view bytes, std::uint64_t max_rows) {
  Decoder in(bytes);
  std::vector<Row> rows;
  const std::uint64_t count = in.number();
  if (count > max_rows) damaged();
  rows.reserve(count);
  Row last;
  Row step;
  while (!in.at_end()) {
    const std::uint64_t tag = in.number();
    for (std::size_t index = 0; index < fields.size(); ++index) {
      if ((tag >> index & 1U) != 0) step.*fields[index] = static_cast<std::uint64_t>(in.integer());
    }
    if (tag >> fields.size() > count - rows.size()) damaged();
    for (std::uint64_t left = tag >> fields.size(); left > 0; --left) rows.push_back(last = step_from(last, step));
  }
  return rows;
}

}  // namespace sluice::provenance
