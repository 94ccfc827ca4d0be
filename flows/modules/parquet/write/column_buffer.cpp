#include <bit>
#include <charconv>
#include <cstring>

#include <sluice/flows/modules/parquet/conventions.hpp>
#include <sluice/flows/modules/parquet/write/column_buffer.hpp>
#include <sluice/flows/sdk/avro.hpp>

namespace sluice::parquet_module {
namespace {

using records::CoercionError;
using records::Kind;
using records::Type;
using records::TypeKind;
using records::Value;
using Layout = ColumnBuffer::Layout;

constexpr std::uint32_t int32_digits = 9;
constexpr std::uint32_t int64_digits = 18;

const Type& key_type() {
  static const Type type{.kind = TypeKind::string, .is_nullable = false};
  return type;
}

const Type& entry_type() {
  static const Type type{.kind = TypeKind::unknown};
  return type;
}

Layout layout_of(const Type& type) {
  switch (type.kind) {
    case TypeKind::boolean:
      return Layout::boolean;
    case TypeKind::int32:
    case TypeKind::date:
      return Layout::int32;
    case TypeKind::int64:
    case TypeKind::timestamp:
      return Layout::int64;
    case TypeKind::time:
      return type.scale <= 3 ? Layout::int32 : Layout::int64;
    case TypeKind::float32:
      return Layout::float32;
    case TypeKind::float64:
      return Layout::float64;
    case TypeKind::decimal:
      if (type.precision <= int32_digits) return Layout::int32;
      return type.precision <= int64_digits ? Layout::int64 : Layout::bytes;
    case TypeKind::bytes:
    case TypeKind::fixed:
      return Layout::bytes;
    case TypeKind::array:
      return Layout::list;
    case TypeKind::map:
      return Layout::map;
    case TypeKind::record:
      // Parquet has no group without fields, and an empty map reads back as the same value.
      return type.record->fields().empty() ? Layout::map : Layout::group;
    case TypeKind::choice:
      return Layout::group;
    default:
      return Layout::text;
  }
}

std::int64_t ticks_of(const Type& type, time::Instant instant) {
  const bool is_date = type.kind == TypeKind::date;
  const std::optional<std::int64_t> ticks =
      is_date ? instant.seconds / records::day_seconds : records::to_ticks(instant, type.scale);
  if (!ticks || (is_date && !std::in_range<std::int32_t>(*ticks))) {
    throw CoercionError("", "it lies too far from 1970 for its type");
  }
  return *ticks;
}

}  // namespace

ColumnBuffer ColumnBuffer::of_records(const Type& type) {
  std::size_t column_count = 0;
  return {"schema", type, 0, column_count};
}

ColumnBuffer::ColumnBuffer(std::string name, const Type& type, std::size_t level, std::size_t& column_count)
    : name_(std::move(name)), type_(&type), layout_(level == 0 ? Layout::group : layout_of(type)) {
  if (level > max_levels) throw Error("Parquet cannot hold a schema that is recursive, or nests this deep");
  if (++column_count >= records::max_fields) throw Error("a Parquet file may have {} columns", records::max_fields);
  const auto add_child = [&](std::string child_name, const Type& child_type, std::size_t levels) {
    children_.push_back({std::move(child_name), child_type, level + levels, column_count});
  };
  if (layout_ == Layout::list) {
    add_child("element", type.items.front(), 2);
  } else if (layout_ == Layout::map) {
    add_child("key_value", entry_type(), 1);
    ColumnBuffer& entries = children_.front();
    entries.layout_ = Layout::group;
    entries.children_.push_back({"key", key_type(), level + 2, column_count});
    entries.children_.push_back(
        {"value", type.items.empty() ? entry_type() : type.items.front(), level + 2, column_count});
  } else if (type.kind == TypeKind::choice) {
    for (const Type& option : type.items) add_child(union_member_name(children_.size()), option, 1);
  } else if (type.kind == TypeKind::record) {
    for (const records::Field& field : type.record->fields()) add_child(field.name, field.type, 1);
  }
}

std::size_t ColumnBuffer::add_record(const Value& fields, const records::Coercion& coercion) {
  if (children_.empty()) throw CoercionError("", "Parquet cannot hold a record that has no fields");
  Adding adding{coercion};
  try {
    add_fields(fields, adding);
  } catch (const Exception&) {
    truncate(size());
    throw;
  }
  return adding.bytes;
}

void ColumnBuffer::truncate(std::size_t count) {
  is_set_.resize(count);
  if (layout_ != Layout::group) cells_.resize(count);
  if (layout_ == Layout::text || layout_ == Layout::bytes) bytes_.resize(start(count));
  for (ColumnBuffer& child : children_) child.truncate(layout_ == Layout::group ? count : start(count));
}

void ColumnBuffer::add(const Value& value, Adding& adding) {
  if (!value.is_null()) {
    if (add_as_it_is(value, adding)) return;
    const Value converted = adding.coercion.to(*type_, value);
    if (!converted.is_null()) {
      if (add_as_it_is(converted, adding)) return;
      throw CoercionError("", adding.coercion.why_not(*type_, value));
    }
  }
  if (!type_->is_nullable) throw CoercionError("", "it has no value, and its type does not allow null");
  add_null(adding);
}

void ColumnBuffer::add_null(Adding& adding) {
  is_set_.push_back(0);
  adding.bytes += cell_bytes;
  if (layout_ != Layout::group) return cells_.push_back(start(cells_.size()));
  for (ColumnBuffer& child : children_) child.add_null(adding);
}

void ColumnBuffer::add_cell(std::uint64_t cell, Adding& adding) {
  is_set_.push_back(1);
  cells_.push_back(cell);
  adding.bytes += cell_bytes;
}

void ColumnBuffer::add_bytes(std::string_view bytes, Adding& adding) {
  bytes_ += bytes;
  adding.bytes += bytes.size();
  add_cell(bytes_.size(), adding);
}

template <class Number>
bool ColumnBuffer::add_number(const Value& value, Adding& adding) {
  // NaN and infinity are strings.
  if (value.kind() != Kind::number && (value.kind() != Kind::string || !records::is_of(*type_, value))) return false;
  const std::string_view text = value.text();
  Number number = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  if (fault != std::errc() || end != text.end()) return false;
  using Bits = std::conditional_t<sizeof(Number) == 4, std::uint32_t, std::uint64_t>;
  add_cell(std::bit_cast<Bits>(number), adding);
  return true;
}

bool ColumnBuffer::add_decimal(const Value& value, Adding& adding) {
  const std::string_view text = value.text();
  const auto plain = value.kind() == Kind::number ? records::PlainNumber::parse(text) : std::nullopt;
  if (!plain || plain->fraction_digits > type_->scale) return false;
  const bool is_negative = text.starts_with('-');
  const bool is_below_one = text[is_negative ? 1 : 0] == '0';
  if (!is_below_one && plain->whole_digits + type_->scale > type_->precision) return false;
  if (layout_ == Layout::bytes) {
    add_bytes(records::avro_decimal_bytes(text, *type_), adding);
    return true;
  }
  std::int64_t unscaled = 0;
  for (const char digit : text) unscaled = digit >= '0' ? unscaled * 10 + (digit - '0') : unscaled;
  for (std::size_t place = plain->fraction_digits; place < type_->scale; ++place) unscaled *= 10;
  add_cell(static_cast<std::uint64_t>(is_negative ? -unscaled : unscaled), adding);
  return true;
}

bool ColumnBuffer::add_as_it_is(const Value& value, Adding& adding) {
  switch (type_->kind) {
    case TypeKind::int32:
      return add_number<std::int32_t>(value, adding);
    case TypeKind::int64:
      return add_number<std::int64_t>(value, adding);
    case TypeKind::float32:
      return add_number<float>(value, adding);
    case TypeKind::float64:
      return add_number<double>(value, adding);
    case TypeKind::decimal:
      return add_decimal(value, adding);
    case TypeKind::choice:
      return add_choice(value, adding);
    case TypeKind::string:
      if (value.kind() != Kind::string) return false;
      add_bytes(value.text(), adding);
      return true;
    default:
      break;
  }
  const bool fits = value.is_container() ? value.kind() == records::kind_of(type_->kind) : is_of(*type_, value);
  if (!fits) return false;
  if (value.is_temporal()) {
    add_cell(static_cast<std::uint64_t>(ticks_of(*type_, value.instant())), adding);
  } else if (layout_ == Layout::boolean) {
    add_cell(value.is_true() ? 1 : 0, adding);
  } else if (layout_ == Layout::list) {
    add_elements(value.elements(), adding);
  } else if (layout_ == Layout::map) {
    add_entries(type_->kind == TypeKind::map ? value.members() : std::span<records::Member>(), adding);
  } else if (layout_ == Layout::group) {
    add_fields(value, adding);
  } else {
    add_bytes(value.text(), adding);
  }
  return true;
}

void ColumnBuffer::add_fields(const Value& object, Adding& adding) {
  const records::Schema& schema = *type_->record;
  schema.align(object, aligned_);
  std::size_t index = 0;
  try {
    for (; index < children_.size(); ++index) {
      const Value* value = aligned_[index];
      const bool is_given = value != nullptr && (!value->is_null() || children_[index].type_->is_nullable);
      children_[index].add(is_given ? *value : schema.default_of(index), adding);
    }
  } catch (const CoercionError& inner) {
    throw CoercionError("/" + children_[index].name_ + inner.path(), inner.problem());
  }
  is_set_.push_back(1);
}

bool ColumnBuffer::add_choice(const Value& value, Adding& adding) {
  const Type* option = records::option_for(*type_, value);
  if (option == nullptr) return false;
  for (ColumnBuffer& child : children_) child.type_ == option ? child.add(value, adding) : child.add_null(adding);
  is_set_.push_back(1);
  return true;
}

void ColumnBuffer::add_elements(std::span<const Value> elements, Adding& adding) {
  std::size_t index = 0;
  try {
    for (; index < elements.size(); ++index) children_.front().add(elements[index], adding);
  } catch (const CoercionError& inner) {
    throw CoercionError(fmt::format("[{}]{}", index, inner.path()), inner.problem());
  }
  add_cell(children_.front().size(), adding);
}

void ColumnBuffer::add_entries(std::span<const records::Member> members, Adding& adding) {
  ColumnBuffer& entries = children_.front();
  for (const records::Member& member : members) {
    entries.children_.front().add_bytes(member.name, adding);
    try {
      entries.children_.back().add(member.value, adding);
    } catch (const CoercionError& inner) {
      throw CoercionError(fmt::format("/{}{}", member.name, inner.path()), inner.problem());
    }
    entries.is_set_.push_back(1);
  }
  add_cell(entries.size(), adding);
}

}  // namespace sluice::parquet_module
