#include <cstring>
#include <unordered_map>

#include <sluice/flows/modules/parquet/read/batch_values.hpp>
#include <sluice/flows/sdk/avro.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/time.hpp>

namespace sluice::parquet_module {
namespace {

using records::Arena;
using records::CoercionError;
using records::Member;
using records::TypeKind;
using records::Value;
using Layout = ReadColumn::Layout;

[[noreturn]] void throw_damaged() { throw Error("its values are damaged"); }

Value decimal_value(std::int64_t unscaled, std::size_t scale, Arena& arena) {
  const Value whole = arena.integer(unscaled);
  if (scale == 0) return whole;
  std::string text(whole.text());
  const std::size_t sign = unscaled < 0 ? 1 : 0;
  if (const std::size_t digits = text.size() - sign; digits <= scale) text.insert(sign, scale + 1 - digits, '0');
  return Value::number(arena.keep(text.insert(text.size() - scale, 1, '.')));
}

Value integer_value(const ReadColumn& column, std::int64_t number, Arena& arena) {
  const records::Type& type = column.type;
  if (type.kind == TypeKind::int32 || type.kind == TypeKind::int64) return arena.integer(number);
  if (type.kind == TypeKind::decimal) return decimal_value(number, type.scale, arena);
  const Value temporal = records::avro_temporal(type, number);
  if (!column.is_local) return temporal;
  const time::Instant local = temporal.instant();
  return Value::temporal(temporal.kind(), {time::TimeZone::local().to_utc(local.seconds), local.nanos})
      .with_second_digits(temporal.second_digits());
}

/// The bytes are the nanoseconds of the day, and then the Julian day.
Value int96_value(std::string_view bytes) {
  constexpr std::int64_t julian_day_of_1970 = 2'440'588;
  constexpr std::uint64_t day_micros = 86'400'000'000;
  std::int64_t nanos = 0;
  std::int32_t day = 0;
  if (bytes.size() != sizeof nanos + sizeof day) throw_damaged();
  std::memcpy(&nanos, bytes.data(), sizeof nanos);
  std::memcpy(&day, bytes.data() + sizeof nanos, sizeof day);
  // Spark's count of microseconds overflows as it writes a far date, and overflowing again here undoes that.
  const std::uint64_t micros =
      static_cast<std::uint64_t>(day - julian_day_of_1970) * day_micros + static_cast<std::uint64_t>(nanos / 1000);
  static const records::Type in_micros{.kind = TypeKind::timestamp, .scale = 6};
  time::Instant instant = records::avro_temporal(in_micros, static_cast<std::int64_t>(micros)).instant();
  instant.nanos += static_cast<std::int32_t>(std::max<std::int64_t>(nanos, 0) % 1000);
  return Value::temporal(records::Kind::timestamp, instant).with_second_digits(3);
}

Value uuid_value(std::string_view bytes, Arena& arena) {
  std::string text;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (index == 4 || index == 6 || index == 8 || index == 10) text += '-';
    fmt::format_to(std::back_inserter(text), "{:02x}", static_cast<unsigned char>(bytes[index]));
  }
  return Value::string(arena.keep(text));
}

Value binary_value(const records::Type& type, std::string_view bytes, Arena& arena) {
  switch (type.kind) {
    case TypeKind::string:
      if (!is_valid_utf8(bytes)) throw CoercionError("", "its text is not valid UTF-8");
      return Value::string(bytes);
    case TypeKind::decimal:
      return Value::number(arena.keep(records::avro_decimal_text(bytes, type)));
    case TypeKind::uuid:
      return uuid_value(bytes, arena);
    default:
      return Value::bytes(bytes);
  }
}

/// As the format requires, the last of several values for a key counts.
std::span<Member> without_repeated_keys(std::span<Member> members) {
  if (members.size() < 2) return members;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Member member : members) members[places.try_emplace(member.name, places.size()).first->second] = member;
  return members.first(places.size());
}

}  // namespace

BatchValues::BatchValues(const ReadColumn& column) : column_(&column) {
  children_.reserve(column.children.size());
  for (const ReadColumn& child : column.children) children_.emplace_back(child);
}

void BatchValues::take(std::string_view& batch) {
  if (column_->layout != Layout::only_field) {
    is_set_ = take_bytes(batch, take_number(batch));
    cells_ = take_bytes(batch, take_number(batch));
    texts_ = take_bytes(batch, take_number(batch));
  }
  for (BatchValues& child : children_) child.take(batch);
}

template <class Cell>
Cell BatchValues::cell(std::size_t row) const {
  if (row >= cells_.size() / sizeof(Cell)) throw_damaged();
  Cell cell{};
  std::memcpy(&cell, cells_.data() + row * sizeof(Cell), sizeof(Cell));
  return cell;
}

std::string_view BatchValues::text(std::size_t row) const {
  const auto range = cell<CellRange>(row);
  if (range.offset > texts_.size() || range.size > texts_.size() - range.offset) throw_damaged();
  return texts_.substr(range.offset, range.size);
}

Value BatchValues::at(std::size_t row, Arena& arena) const {
  if (column_->layout == Layout::only_field) return record_at(row, arena);
  if (row >= size()) throw_damaged();
  if (is_set_[row] == 0) return {};
  const TypeKind kind = column_->type.kind;
  switch (column_->layout) {
    case Layout::boolean:
      return Value::boolean(cell<std::uint8_t>(row) != 0);
    case Layout::int32:
      return integer_value(*column_, cell<std::int32_t>(row), arena);
    case Layout::uint32:
      return arena.integer(cell<std::uint32_t>(row));
    case Layout::int64:
      return integer_value(*column_, cell<std::int64_t>(row), arena);
    case Layout::uint64:
      return Value::number(arena.keep(std::to_string(cell<std::uint64_t>(row))));
    case Layout::int96:
      return int96_value(text(row));
    case Layout::float32:
      return arena.real(cell<float>(row));
    case Layout::float64:
      return arena.real(cell<double>(row));
    case Layout::bytes:
      return binary_value(column_->type, text(row), arena);
    case Layout::wrapper:
      return children_.front().at(row, arena);
    case Layout::list: {
      const auto list = cell<CellRange>(row);
      return kind == TypeKind::map ? map_at(list, arena) : array_at(list, arena);
    }
    default:
      return kind == TypeKind::choice ? choice_at(row, arena) : record_at(row, arena);
  }
}

Value BatchValues::record_at(std::size_t row, Arena& arena) const {
  const std::vector<records::Field>& fields = column_->type.record->fields();
  const std::span<Member> members = arena.make<Member>(fields.size());
  std::size_t field = 0;
  try {
    for (; field < fields.size(); ++field) members[field] = {fields[field].name, children_[field].at(row, arena)};
  } catch (const CoercionError& inner) {
    throw CoercionError("/" + fields[field].name + inner.path(), inner.problem());
  }
  return Value::object(members);
}

Value BatchValues::choice_at(std::size_t row, Arena& arena) const {
  for (const BatchValues& member : children_) {
    if (const Value value = member.at(row, arena); !value.is_null()) return value;
  }
  return {};
}

Value BatchValues::array_at(CellRange list, Arena& arena) const {
  const std::span<Value> elements = arena.make<Value>(list.size);
  for (std::size_t index = 0; index < elements.size(); ++index) {
    elements[index] = children_.front().at(list.offset + index, arena);
  }
  return Value::array(elements);
}

Value BatchValues::map_at(CellRange list, Arena& arena) const {
  static const records::ValueFormats formats;
  const std::vector<BatchValues>& entry = children_.front().children_;
  const std::span<Member> members = arena.make<Member>(list.size);
  std::string buffer;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Value key = entry.front().at(list.offset + index, arena);
    if (key.kind() == records::Kind::bytes && !is_valid_utf8(key.text())) {
      throw CoercionError("", "the key of a map is not valid UTF-8");
    }
    members[index] = {key.has_text() ? key.text() : arena.keep(records::to_text(key, formats, buffer)),
                      entry.back().at(list.offset + index, arena)};
  }
  return Value::object(without_repeated_keys(members));
}

}  // namespace sluice::parquet_module
