#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <sqlite3.h>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/number.hpp>
#include <sluice/flows/records/cell_syntax.hpp>

namespace sluice::records::sql {
namespace {

/// The first byte is this plus the Kind.
constexpr unsigned first_tag = 0xF5;

/// A string has a tag only if it is compared as another kind.
constexpr char number_text_tag = static_cast<char>(first_tag + static_cast<unsigned>(Kind::string));
constexpr char boolean_text_tag = static_cast<char>(first_tag + static_cast<unsigned>(Kind::object) + 1);

bool is_tagged_text(std::string_view cell) {
  return cell.starts_with(number_text_tag) || cell.starts_with(boolean_text_tag);
}

/// This and then an AvroTag stand before the cell of a value that has one. Alone, it is the cell of a null.
constexpr char avro_mark = static_cast<char>(first_tag + static_cast<unsigned>(Kind::null));

bool has_avro_tag(std::string_view cell) { return cell.size() > 1 && cell.front() == avro_mark; }

std::string_view without_avro_tag(std::string_view cell) {
  return has_avro_tag(cell) ? cell.substr(1 + sizeof(AvroTag)) : cell;
}

/// The kind that it is compared as.
Kind kind_of_cell(std::string_view cell) {
  const unsigned first = cell.empty() ? 0 : static_cast<unsigned char>(cell.front());
  if (first < first_tag) return Kind::string;
  if (is_tagged_text(cell)) return cell.front() == number_text_tag ? Kind::number : Kind::boolean;
  return static_cast<Kind>(first - first_tag);
}

/// For a cell that is compared as a number or a boolean.
Value scalar_in(std::string_view cell) {
  if (is_tagged_text(cell)) return Value::string(cell.substr(1)).with_compared_as(kind_of_cell(cell));
  return kind_of_cell(cell) == Kind::number ? Value::number(cell.substr(1)) : Value::boolean(cell.substr(1) == "true");
}

template <class Plain>
void put(std::string& out, Plain plain) {
  out.append(sizeof plain, '\0');
  std::memcpy(&out[out.size() - sizeof plain], &plain, sizeof plain);
}

template <class Plain>
Plain get(std::string_view& bytes) {
  std::array<char, sizeof(Plain)> raw{};
  bytes.remove_prefix(bytes.copy(raw.data(), raw.size()));
  return std::bit_cast<Plain>(raw);
}

Instant get_instant(std::string_view bytes) { return {get<std::int64_t>(bytes), get<std::int32_t>(bytes)}; }

std::string_view get_item(std::string_view& bytes) {
  const auto size = get<std::uint32_t>(bytes);
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

void encode(const Value& value, std::string& out) {
  const auto put_item = [&](const Value& item) {
    const std::size_t start = out.size();
    put<std::uint32_t>(out, 0);
    encode(item, out);
    const auto size = static_cast<std::uint32_t>(out.size() - start - sizeof(std::uint32_t));
    std::memcpy(&out[start], &size, sizeof size);
  };
  if (value.avro_tag() != AvroTag::none) {
    out += avro_mark;
    put(out, value.avro_tag());
  }
  if (value.kind() != Kind::string) {
    out += static_cast<char>(first_tag + static_cast<unsigned>(value.kind()));
  } else if (value.compared_as() != Kind::string) {
    out += value.compared_as() == Kind::number ? number_text_tag : boolean_text_tag;
  }
  out += value.text();
  if (value.is_temporal()) {
    put(out, value.instant().seconds);
    put(out, value.instant().nanos);
    put(out, value.second_digits());
  }
  if (!value.is_container()) return;
  put(out, static_cast<std::uint32_t>(value.elements().size() + value.members().size()));
  for (const Value& element : value.elements()) put_item(element);
  for (const Member& member : value.members()) {
    put_item(Value::string(member.name));
    put_item(member.value);
  }
}

Value decode(std::string_view cell, Arena& arena) {
  if (has_avro_tag(cell)) {
    cell.remove_prefix(1);
    const auto tag = get<AvroTag>(cell);
    return decode(cell, arena).with_avro_tag(tag);
  }
  const Kind kind = kind_of_cell(cell);
  if (kind == Kind::string) return Value::string(cell);
  if (is_tagged_text(cell)) return scalar_in(cell);
  cell.remove_prefix(1);
  switch (kind) {
    case Kind::null:
      return {};
    case Kind::boolean:
      return Value::boolean(cell == "true");
    case Kind::number:
      return Value::number(cell);
    case Kind::bytes:
      return Value::bytes(cell);
    case Kind::array: {
      const std::span<Value> elements = arena.make<Value>(get<std::uint32_t>(cell));
      for (Value& element : elements) element = decode(get_item(cell), arena);
      return Value::array(elements);
    }
    case Kind::object: {
      const std::span<Member> members = arena.make<Member>(get<std::uint32_t>(cell));
      for (Member& member : members) member = {get_item(cell), decode(get_item(cell), arena)};
      return Value::object(members);
    }
    default:
      return Value::temporal(kind, get_instant(cell)).with_second_digits(static_cast<unsigned char>(cell.back()));
  }
}

}  // namespace

std::string_view to_cell(const Value& value, std::string& buffer) {
  const bool is_plain_text = value.compared_as() == Kind::string && value.avro_tag() == AvroTag::none;
  if (is_plain_text) return value.text().empty() ? "" : value.text();
  buffer.clear();
  encode(value, buffer);
  return buffer;
}

void set_result(sqlite3_context* context, const Value& value, std::string& buffer) {
  if (value.is_null()) return sqlite3_result_null(context);
  if (value.kind() == Kind::boolean) return sqlite3_result_int(context, value.is_true() ? 1 : 0);
  const std::string_view cell = to_cell(value, buffer);
  sqlite3_result_text(context, cell.data(), static_cast<int>(cell.size()), SQLITE_TRANSIENT);
}

Value from_cell(sqlite3_value* cell, Arena& arena) {
  const int type = sqlite3_value_type(cell);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return Value::boolean(sqlite3_value_int(cell) != 0);
  const auto* const bytes = static_cast<const char*>(sqlite3_value_blob(cell));
  return decode({bytes != nullptr ? bytes : "", static_cast<std::size_t>(sqlite3_value_bytes(cell))}, arena);
}

int compare_as_typed(const Value& one, const Value& other) {
  if (one.compared_as() == Kind::boolean) {
    return with_plain_boolean(one).text().compare(with_plain_boolean(other).text());
  }
  std::array<std::string, 2> buffers;
  const int order =
      compare_numbers(with_decimal_point(one.text(), buffers[0]), with_decimal_point(other.text(), buffers[1]));
  if (order != 0) return order;
  const auto code = [](const Value& value) {
    const bool may_be_code = value.kind() == Kind::string && syntax_of(value.text()) == CellSyntax::number_or_code;
    return may_be_code ? trim(value.text()) : std::string_view();
  };
  return code(one).compare(code(other));
}

int compare_cells(std::string_view one, std::string_view other) {
  one = without_avro_tag(one);
  other = without_avro_tag(other);
  const Kind kind = kind_of_cell(one);
  const Kind other_kind = kind_of_cell(other);
  if (kind != other_kind) return kind == Kind::string || (other_kind != Kind::string && kind < other_kind) ? -1 : 1;
  if (kind <= Kind::number && (is_tagged_text(one) || is_tagged_text(other))) {
    return compare_as_typed(scalar_in(one), scalar_in(other));
  }
  if (kind == Kind::number) return compare_numbers(one.substr(1), other.substr(1));
  if (kind < Kind::date || kind > Kind::timestamp) return one.compare(other);
  const Instant first = get_instant(one.substr(1));
  const Instant second = get_instant(other.substr(1));
  return static_cast<int>(second < first) - static_cast<int>(first < second);
}

}  // namespace sluice::records::sql
