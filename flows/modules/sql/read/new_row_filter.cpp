#include <algorithm>
#include <array>

#include <sluice/flows/modules/sql/read/new_row_filter.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;

RowPlace place_of(std::span<const Value> row) { return static_cast<RowPlace>(row.back().text().at(0)); }
const Value& rank_of(std::span<const Value> row) { return row[row.size() - 2]; }
const Value& value_of(std::span<const Value> row) { return row[row.size() - TableQuery::ordered_extra_columns]; }

/// Fingerprints are stored, so a change here makes ties come again.
void append_value(const Value& value, std::string& out) {
  std::array<char, 1 + (2 * max_number_bytes)> head{static_cast<char>(value.kind())};
  char* end = write_number(value.text().size() + value.elements().size() + value.instant().nanos, &head[1]);
  if (value.is_temporal()) end = write_integer(value.instant().seconds, end);
  out.append(head.data(), end).append(value.text());
  for (const Value& element : value.elements()) append_value(element, out);
}

/// The primary key, if the result has all of it. Otherwise all columns but those that may hold `now()`, which would
/// make a row look new each time.
std::vector<std::size_t> identity_of(std::span<const Column> columns, const TableQuery& query) {
  const std::vector<std::string>& primary_key = query.primary_key();
  std::vector<std::size_t> identity;
  for (const std::string& name : primary_key) {
    const auto found = std::ranges::find(columns, name, &Column::name);
    if (found != columns.end()) identity.push_back(found - columns.begin());
  }
  if (!identity.empty() && identity.size() == primary_key.size()) return identity;

  identity.clear();
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const bool is_time = is_timestamp(columns[index].type) || columns[index].type == SqlType::date;
    if (!is_time || !query.reads_clock()) identity.push_back(index);
  }
  return identity;
}

}  // namespace

NewRowFilter::NewRowFilter(const TableQuery& query, const ReadPosition& position, std::optional<MaxValue> maximum,
                           std::span<const Column> columns, const Table& state)
    : query_(query),
      maximum_(std::move(maximum)),
      identity_(identity_of(columns, query)),
      sent_(position.load_ties(state)),
      value_(position.value),
      tie_count_(position.tie_count()) {}

bool NewRowFilter::is_new(std::span<const Value> row) {
  const RowPlace place = place_of(row);
  if (place == RowPlace::beyond_maximum) return false;
  if (place == RowPlace::at_position) {
    if (!has_moved_) ++rows_at_value_;
    const Fingerprint fingerprint = fingerprint_of(row);
    if (sent_.take(fingerprint)) return false;
    if (!has_moved_) remember(fingerprint);
    return true;
  }

  if (maximum_) {
    if (!has_moved_) move_to(*maximum_);
    if (place != RowPlace::at_maximum) return true;
  } else if (starts_value(row)) {
    move_to(query_.max_value_columns().front().value_of(value_of(row)));
    rank_ = rank_of(row).text();
  }
  ++rows_at_value_;
  if (!query_.is_unique()) remember(fingerprint_of(row));
  return true;
}

bool NewRowFilter::starts_value(std::span<const Value> row) const {
  if (!has_moved_) return true;
  if (!rank_of(row).is_null()) return rank_of(row).text() != rank_;
  const Value& value = value_of(row);
  return value.has_text() ? value.text() != value_.text : query_.max_value_columns().front().value_of(value) != value_;
}

bool NewRowFilter::may_stop_before(std::span<const Value> row) const {
  return !has_overflowed() || (place_of(row) != RowPlace::at_position && starts_value(row));
}

void NewRowFilter::move_to(MaxValue value) {
  value_ = value;
  change_.move_to(std::move(value));
  has_moved_ = true;
  tie_count_ = rows_at_value_ = 0;
}

Fingerprint NewRowFilter::fingerprint_of(std::span<const Value> row) {
  buffer_.clear();
  for (const std::size_t index : identity_) append_value(row[index], buffer_);
  return digest(buffer_).low;
}

void NewRowFilter::remember(Fingerprint fingerprint) {
  if (++tie_count_ <= max_ties) change_.ties.push_back(fingerprint);
}

}  // namespace sluice::sql_module
