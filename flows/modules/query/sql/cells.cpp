#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <sqlite3.h>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/number.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::query_module::sql {
namespace {

/// A string has a tag only if it is compared as another kind.
constexpr char number_text_tag = static_cast<char>(first_tag + static_cast<unsigned>(records::Kind::string));
constexpr char boolean_text_tag = static_cast<char>(first_tag + static_cast<unsigned>(records::Kind::object) + 1);

bool is_tagged_text(std::string_view cell) {
  return cell.starts_with(number_text_tag) || cell.starts_with(boolean_text_tag);
}

/// This and then an AvroTag stand before the cell of a value that has one. Alone, it is the cell of a null.
constexpr char avro_mark = static_cast<char>(first_tag + static_cast<unsigned>(records::Kind::null));

constexpr std::string_view true_cell = "\366true";
constexpr std::string_view false_cell = "\366false";

bool has_avro_tag(std::string_view cell) { return cell.size() > 1 && cell.front() == avro_mark; }

std::string_view without_avro_tag(std::string_view cell) {
  return has_avro_tag(cell) ? cell.substr(1 + sizeof(records::AvroTag)) : cell;
}

/// The kind that it is compared as.
records::Kind kind_of_cell(std::string_view cell) {
  const unsigned first = cell.empty() ? 0 : static_cast<unsigned char>(cell.front());
  if (first < first_tag) return records::Kind::string;
  if (is_tagged_text(cell)) return cell.front() == number_text_tag ? records::Kind::number : records::Kind::boolean;
  return static_cast<records::Kind>(first - first_tag);
}

/// For a cell that is compared as a number or a boolean.
records::Value scalar_in(std::string_view cell) {
  if (is_tagged_text(cell)) return records::Value::string(cell.substr(1)).with_compared_as(kind_of_cell(cell));
  return kind_of_cell(cell) == records::Kind::number ? records::Value::number(cell.substr(1))
                                                     : records::Value::boolean(cell.substr(1) == "true");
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

time::Instant get_instant(std::string_view bytes) { return {get<std::int64_t>(bytes), get<std::int32_t>(bytes)}; }

std::string_view get_item(std::string_view& bytes) {
  const auto size = get<std::uint32_t>(bytes);
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

void encode(const records::Value& value, std::string& out) {
  const auto put_item = [&](const records::Value& item) {
    const std::size_t start = out.size();
    put<std::uint32_t>(out, 0);
    encode(item, out);
    const auto size = static_cast<std::uint32_t>(out.size() - start - sizeof(std::uint32_t));
    std::memcpy(&out[start], &size, sizeof size);
  };
  if (value.avro_tag() != records::AvroTag::none && !value.is_null()) {
    out += avro_mark;
    put(out, value.avro_tag());
  }
  if (value.kind() != records::Kind::string) {
    out += static_cast<char>(first_tag + static_cast<unsigned>(value.kind()));
  } else if (value.compared_as() != records::Kind::string) {
    out += value.compared_as() == records::Kind::number ? number_text_tag : boolean_text_tag;
  }
  out += value.text();
  if (value.is_temporal()) {
    put(out, value.instant().seconds);
    put(out, value.instant().nanos);
    put(out, value.second_digits());
  }
  if (!value.is_container()) return;
  put(out, static_cast<std::uint32_t>(value.elements().size() + value.members().size()));
  for (const records::Value& element : value.elements()) put_item(element);
  for (const records::Member& member : value.members()) {
    put_item(records::Value::string(member.name));
    put_item(member.value);
  }
}

records::Value decode(std::string_view cell, records::Arena& arena) {
  if (has_avro_tag(cell)) {
    cell.remove_prefix(1);
    const auto tag = get<records::AvroTag>(cell);
    return decode(cell, arena).with_avro_tag(tag);
  }
  const records::Kind kind = kind_of_cell(cell);
  if (kind == records::Kind::string) return records::Value::string(cell);
  if (is_tagged_text(cell)) return scalar_in(cell);
  cell.remove_prefix(1);
  switch (kind) {
    case records::Kind::null:
      return {};
    case records::Kind::boolean:
      return records::Value::boolean(cell == "true");
    case records::Kind::number:
      return records::Value::number(cell);
    case records::Kind::bytes:
      return records::Value::bytes(cell);
    case records::Kind::array: {
      const std::span<records::Value> elements = arena.make<records::Value>(get<std::uint32_t>(cell));
      for (records::Value& element : elements) element = decode(get_item(cell), arena);
      return records::Value::array(elements);
    }
    case records::Kind::object: {
      const std::span<records::Member> members = arena.make<records::Member>(get<std::uint32_t>(cell));
      for (records::Member& member : members) member = {get_item(cell), decode(get_item(cell), arena)};
      return records::Value::object(members);
    }
    default:
      return records::Value::temporal(kind, get_instant(cell))
          .with_second_digits(static_cast<unsigned char>(cell.back()));
  }
}

}  // namespace

std::string_view to_cell(const records::Value& value, std::string& buffer) {
  const bool is_plain_text = value.compared_as() == records::Kind::string && value.avro_tag() == records::AvroTag::none;
  if (is_plain_text) return value.text().empty() ? "" : value.text();
  if (value.kind() == records::Kind::boolean) return value.is_true() ? true_cell : false_cell;
  buffer.clear();
  encode(value, buffer);
  return buffer;
}

records::Value from_cell(std::string_view cell, records::Arena& arena) { return decode(cell, arena); }

std::string_view cell_of(sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) return null_cell;
  if (type == SQLITE_INTEGER) return sqlite3_value_int(value) != 0 ? true_cell : false_cell;
  const auto* const bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return {bytes != nullptr ? bytes : "", static_cast<std::size_t>(sqlite3_value_bytes(value))};
}

void set_result(sqlite3_context* context, std::string_view cell) {
  const std::string_view bare = without_avro_tag(cell);
  if (bare == null_cell) return sqlite3_result_null(context);
  if (bare.starts_with(true_cell.front())) return sqlite3_result_int(context, bare == true_cell ? 1 : 0);
  sqlite3_result_text(context, cell.data(), static_cast<int>(cell.size()), SQLITE_TRANSIENT);
}

int compare_as_typed(const records::Value& one, const records::Value& other) {
  if (one.compared_as() == records::Kind::boolean) {
    return records::with_plain_boolean(one).text().compare(records::with_plain_boolean(other).text());
  }
  std::array<std::string, 2> buffers;
  const int order = compare_numbers(records::with_decimal_point(one.text(), buffers[0]),
                                    records::with_decimal_point(other.text(), buffers[1]));
  if (order != 0) return order;
  const auto code = [](const records::Value& value) {
    const bool may_be_code = value.kind() == records::Kind::string &&
                             records::syntax_of(value.text()) == records::CellSyntax::number_or_code;
    return may_be_code ? trim(value.text()) : std::string_view();
  };
  return code(one).compare(code(other));
}

int compare_cells(std::string_view one, std::string_view other) {
  one = without_avro_tag(one);
  other = without_avro_tag(other);
  const records::Kind kind = kind_of_cell(one);
  const records::Kind other_kind = kind_of_cell(other);
  if (kind != other_kind)
    return kind == records::Kind::string || (other_kind != records::Kind::string && kind < other_kind) ? -1 : 1;
  if (kind <= records::Kind::number && (is_tagged_text(one) || is_tagged_text(other))) {
    return compare_as_typed(scalar_in(one), scalar_in(other));
  }
  if (kind == records::Kind::number) return compare_numbers(one.substr(1), other.substr(1));
  if (kind < records::Kind::date || kind > records::Kind::timestamp) return one.compare(other);
  const time::Instant first = get_instant(one.substr(1));
  const time::Instant second = get_instant(other.substr(1));
  return static_cast<int>(second < first) - static_cast<int>(first < second);
}

}  // namespace sluice::query_module::sql
