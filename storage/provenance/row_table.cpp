#include <algorithm>
#include <array>

#include <sluice/flows/base/error.hpp>
#include <sluice/storage/provenance/row_table.hpp>

namespace sluice::provenance {
namespace {

/// Fewer rows than this are cheaper to store again than to look up.
constexpr std::size_t min_shared_rows = 8;
constexpr std::uint64_t max_serial_gap = 4;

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

}  // namespace

bool RowTable::Serials::absorb(const Serials& other) {
  if (other.first < first || other.first > last + max_serial_gap) return false;
  last = std::max(last, other.last);
  return true;
}

const RowTable::Entry& RowTable::add(std::span<const Row> rows) {
  if (rows.size() < min_shared_rows) {
    append(rows, unshared_);
    return unshared_;
  }
  const auto [known, is_new] = known_.try_emplace({rows.data(), rows.size()});
  if (is_new) append(rows, known->second);
  return known->second;
}

void RowTable::append(std::span<const Row> rows, Entry& entry) {
  entry.position = count_;
  entry.serials.clear();
  count_ += rows.size();

  Serials serials{rows.front().serial, rows.front().serial};
  const Row* last = &last_;
  for (const Row& row : rows) {
    if (const Row step = step_between(*last, row); !is_same(step, step_)) {
      end_repeats();
      step_ = step;
    }
    ++repeats_;
    last = &row;
    if (!serials.absorb({row.serial, row.serial})) {
      entry.serials.push_back(serials);
      serials = {row.serial, row.serial};
    }
  }
  last_ = rows.back();
  entry.serials.push_back(serials);
}

void RowTable::end_repeats() {
  if (repeats_ == 0) return;
  std::uint64_t tag = repeats_ << fields.size();
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (step_.*fields[index] != written_step_.*fields[index]) tag |= 1U << index;
  }
  out_.number(tag);
  for (const auto field : fields) {
    if (step_.*field != written_step_.*field) out_.integer(static_cast<std::int64_t>(step_.*field));
  }
  written_step_ = step_;
  repeats_ = 0;
}

std::string RowTable::take() {
  end_repeats();
  return Encoder().number(count_).raw(out_.take()).take();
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
