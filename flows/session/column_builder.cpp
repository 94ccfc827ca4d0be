#include <algorithm>
#include <string>
#include <utility>

#include <sluice/flows/base/short_text.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/session/column_builder.hpp>

namespace sluice::session {
namespace {

using Source = AttributeChanges::Source;
using State = AttributeColumn::State;

/// A flowfile with a larger value of its own gets a layer of its own, which costs little beside that value.
constexpr std::size_t max_cell_bytes = kibibytes(64).bytes;
static_assert(max_cell_bytes * AttributeColumns::max_rows <= AttributeColumn::max_bytes);

/// When a constant turns out to vary, it is repeated for each flowfile so far, up to this much.
constexpr std::size_t max_repeated_bytes = kibibytes(128).bytes;

/// Flowfiles that each bring other names would fill many columns with unset cells. So there are at most twice as many
/// columns as a flowfile sets, and this many more.
constexpr std::size_t spare_columns = 32;

/// A thread keeps this many buffers, each of up to this size, so that the next columns need not grow theirs again.
constexpr std::size_t max_spare_cells = 16;
constexpr std::size_t max_spare_bytes = kibibytes(256).bytes;

/// Whether a cell can hold it. The other sources differ between siblings by themselves, so they stay constants.
bool fits_cell(const AttributeChanges::Entry& entry) {
  return (entry.source == Source::text || entry.source == Source::removed) && entry.value_size <= max_cell_bytes;
}

AttributeColumn::Cell cell_of(const AttributeChanges& changes, const AttributeChanges::Entry* entry) {
  if (entry == nullptr) return {};
  return {entry->source == Source::removed ? State::removed : State::text, changes.value_of(*entry)};
}

}  // namespace

[[gnu::always_inline]] inline void ColumnBuilder::Cells::append(const Cell& cell) {
  copy_text(cell.text, texts.extend(cell.text.size()));
  ends.emplace_back() = AttributeColumn::end_of(texts.size(), cell.state);
}

std::vector<ColumnBuilder::Cells>& ColumnBuilder::spare_cells() {
  thread_local std::vector<Cells> spare;
  return spare;
}

void ColumnBuilder::make_fields() {
  for (const AttributeChanges::Entry& entry : first_.entries()) {
    fields_.push_back({AttributeName(std::string(first_.key_of(entry).name())), cell_of(first_, &entry),
                       entry.source == Source::text && fits_cell(entry)});
  }
}

/// Sets each Field::entry, and adds fields for new names. Returns false if there would be too many.
bool ColumnBuilder::match_fields(const AttributeChanges& changes) {
  for (Field& field : fields_) field.entry = nullptr;
  // Most processors set the same names in the same order each time, so the search begins after the last match.
  auto next = fields_.begin();
  for (const AttributeChanges::Entry& entry : changes.entries()) {
    const AttributeKey key = changes.key_of(entry);
    const auto has_name = [&](const Field& field) { return key == field.name; };
    if (next == fields_.end() || !has_name(*next)) next = std::ranges::find_if(fields_, has_name);
    if (next == fields_.end()) {
      if (fields_.size() >= 2 * changes.entries().size() + spare_columns) return false;
      next = fields_.insert(next, {AttributeName(std::string(key.name()))});
    }
    (next++)->entry = &entry;
  }
  return true;
}

/// Whether every field that varies, or does so with these changes, can be a column.
bool ColumnBuilder::may_vary(const AttributeChanges& changes) const {
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    const Field& field = fields_[index];
    const bool fits = field.entry == nullptr || fits_cell(*field.entry);
    if (field.varies) {
      if (!fits) return false;
      continue;
    }
    const AttributeChanges::Entry* first = index < first_.entries().size() ? &first_.entries()[index] : nullptr;
    if (fits && (first == nullptr || fits_cell(*first)) && field.constant.text.size() * count_ <= max_repeated_bytes)
      continue;
    if (first == nullptr || field.entry == nullptr || first->source != field.entry->source) return false;
    if (field.constant.text != changes.value_of(*field.entry)) return false;
  }
  return true;
}

void ColumnBuilder::vary(Field& field) {
  field.varies = true;
  if (std::vector<Cells>& spare = spare_cells(); !spare.empty()) {
    field.cells = std::move(spare.back());
    spare.pop_back();
  }
  for (std::size_t position = 0; position < count_; ++position) field.cells.append(field.constant);
  column_bytes_ += sizeof(AttributeColumn) + field.cells.texts.size() + count_ * sizeof(std::uint32_t);
}

/// The usual flowfile sets every field, in their order, to a text, and makes no constant vary.
bool ColumnBuilder::add_if_alike(const AttributeChanges& changes) {
  if (changes.entries().size() != fields_.size()) return false;
  const AttributeChanges::Entry* entry = changes.entries().data();
  for (const Field& field : fields_) {
    if (entry->source != Source::text || !is_same_text(changes.key_of(*entry).name(), field.name.name())) return false;
    const std::string_view text = changes.value_of(*entry++);
    if (field.varies ? text.size() > max_cell_bytes : !field.is_plain || !is_same_text(text, field.constant.text))
      return false;
  }
  entry = changes.entries().data();
  std::size_t bytes = 0;
  for (Field& field : fields_) {
    const std::string_view text = changes.value_of(*entry++);
    if (!field.varies) continue;
    field.cells.append({State::text, text});
    bytes += text.size() + sizeof(std::uint32_t);
  }
  column_bytes_ += bytes;
  return true;
}

bool ColumnBuilder::add_if_fitting(const AttributeChanges& changes) {
  if (!match_fields(changes) || !may_vary(changes)) return false;
  for (Field& field : fields_) {
    const Cell cell = cell_of(changes, field.entry);
    if (!field.varies) {
      if (cell == field.constant) continue;
      vary(field);
    }
    field.cells.append(cell);
    column_bytes_ += cell.text.size() + sizeof(std::uint32_t);
  }
  return true;
}

bool ColumnBuilder::add(std::uint64_t serial, const AttributeChanges& changes) {
  if (count_ == 0) first_ = changes;
  const bool may_have_cells =
      serials_.size() == count_ && count_ < AttributeColumns::max_rows && (count_ == 0 || serial > serials_.back());
  if (!fields_.empty() || (changes.empty() ? !first_.empty() : changes != first_)) {
    if (!may_have_cells) return false;
    if (fields_.empty()) make_fields();
    if (!add_if_alike(changes) && !add_if_fitting(changes)) return false;
  }
  if (may_have_cells) serials_.emplace_back() = serial;
  ++count_;
  return true;
}

ColumnBuilder::Result ColumnBuilder::take(Environment& environment) {
  Result result;
  std::vector<AttributeColumn> columns;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    if (Field& field = fields_[index]; field.varies) {
      Cells& cells = field.cells;
      columns.emplace_back(std::move(field.name), ByteBuffer(cells.texts.view()), cells.ends);
      cells.texts.clear();
      cells.ends.clear();
      if (spare_cells().size() < max_spare_cells && cells.texts.capacity() <= max_spare_bytes)
        spare_cells().push_back(std::move(cells));
    } else if (index < first_.entries().size()) {
      const AttributeChanges::Entry& entry = first_.entries()[index];
      result.constants.put(first_.key_of(entry), entry.source, first_.value_of(entry));
    }
  }
  if (fields_.empty()) result.constants = std::move(first_);
  if (!columns.empty()) {
    result.columns =
        std::make_shared<AttributeColumns>(environment.random_uuid(), std::move(serials_), std::move(columns));
  }
  *this = {};
  return result;
}

}  // namespace sluice::session
