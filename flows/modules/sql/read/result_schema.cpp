#include <algorithm>
#include <cctype>
#include <set>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/read/result_schema.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Kind;
using records::Type;
using records::TypeKind;
using records::Value;

/// Any number with fewer digits fits an int, even if it is unsigned.
constexpr std::uint32_t int_digits = 9;

bool is_temporal(SqlType type) {
  return type == SqlType::date || type == SqlType::time || type == SqlType::time_with_zone || is_timestamp(type);
}

std::string& text_buffer() {
  thread_local std::string buffer;
  return buffer;
}

/// Whether it is like `2024-03-01 14:30:05`.
bool is_whole_second(std::string_view text) { return text.size() == 19 && text[10] == ' ' && text[16] == ':'; }

std::string normalized(std::string_view name) {
  std::string result;
  for (const unsigned char byte : name) {
    const bool continues_character = (byte & 0xC0U) == 0x80U;
    if (!continues_character) result += byte < 0x80 && std::isalnum(byte) != 0 ? static_cast<char>(byte) : '_';
  }
  return result.empty() || std::isdigit(result.front()) != 0 ? "_" + result : result;
}

std::vector<std::string> field_names(std::span<const Column> columns, bool normalizes) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(normalizes ? normalized(column.name) : column.name);
  std::set<std::string> taken(names.begin(), names.end());
  std::set<std::string> seen;
  for (std::string& name : names) {
    if (seen.insert(name).second) continue;
    const std::string stem = name;
    for (int suffix = 2; !taken.insert(name).second; ++suffix) name = fmt::format("{}_{}", stem, suffix);
  }
  return names;
}

Type decimal_type(const Column& column, const SchemaOptions& options) {
  const bool has_size = column.precision > 0;
  const std::uint32_t scale = has_size || column.scale > 0 ? column.scale : options.default_scale;
  const Type decimal{.kind = TypeKind::decimal,
                     .precision = std::max(has_size ? column.precision : options.default_precision, scale),
                     .scale = scale};
  return has_size ? decimal : Type{.kind = TypeKind::choice, .items = {decimal, {TypeKind::string}}};
}

TypeKind integer_kind(const Column& column, SqlType type, Product product) {
  if (product == Product::sqlite) return TypeKind::int64;
  if (type == SqlType::bigint) return column.is_unsigned ? TypeKind::string : TypeKind::int64;
  const bool is_short = type != SqlType::integer || (column.precision > 0 && column.precision < int_digits);
  return column.is_unsigned && !is_short ? TypeKind::int64 : TypeKind::int32;
}

/// `type` is the column's own, or that of its elements.
Type scalar_type(const Column& column, SqlType type, const SchemaOptions& options) {
  const bool is_sqlite = options.product == Product::sqlite;
  if (is_boolean(type)) return {TypeKind::boolean};
  if (is_integer(type)) return {integer_kind(column, type, options.product)};
  if (is_floating(type)) return {type == SqlType::real && !is_sqlite ? TypeKind::float32 : TypeKind::float64};
  if (is_binary(type)) return {TypeKind::bytes};
  if (is_sqlite && (type == SqlType::other || type == SqlType::null)) return {TypeKind::unknown};
  // SQLite's JDBC driver knows no type for a time of day.
  if (!options.uses_logical_types || (is_sqlite && type == SqlType::time)) return {TypeKind::string};
  if (is_decimal(type)) return decimal_type(column, options);
  if (type == SqlType::date) return {TypeKind::date};
  if (!is_temporal(type)) return {TypeKind::string};
  const bool states_digits = !is_sqlite && column.type != SqlType::array;
  const bool has_millis = (is_sqlite && !options.has_further_rows) || (states_digits && column.scale <= 3);
  return {.kind = is_timestamp(type) ? TypeKind::timestamp : TypeKind::time, .scale = has_millis ? 3U : 6U};
}

std::uint32_t second_digits(const Value& value) {
  const std::int32_t nanos = value.instant().nanos;
  return nanos % 1000 != 0 ? 9 : (nanos % 1'000'000 != 0 ? 6 : 3);
}

Type own_type(const Value& value) {
  switch (value.kind()) {
    case Kind::boolean:
      return {TypeKind::boolean};
    case Kind::number:
      return {parse_integer(value.text()) ? TypeKind::int64 : TypeKind::float64};
    case Kind::bytes:
      return {TypeKind::bytes};
    case Kind::array:
      return {.kind = TypeKind::array, .items = {Type()}};
    case Kind::timestamp:
      return {.kind = TypeKind::timestamp, .scale = 6};
    default:
      return {TypeKind::string};
  }
}

/// Changes the type so that it holds the value too. It gives up no option that it had.
void widen(Type& type, const Value& value) {
  if (value.is_null()) {
    type.is_nullable = true;
    return;
  }
  if (type.kind == TypeKind::unknown) type = own_type(value);
  const std::span<Type> options = type.kind == TypeKind::choice ? std::span(type.items) : std::span(&type, 1);
  for (Type& option : options) {
    if (option.kind == TypeKind::array && value.kind() == Kind::array) {
      for (const Value& element : value.elements()) widen(option.items.front(), element);
      return;
    }
    if (!records::is_of(option, value)) continue;
    // Avro's times have no unit below the microsecond.
    if (value.kind() == Kind::time) option.scale = std::max(option.scale, std::min(second_digits(value), 6U));
    if (value.kind() == Kind::timestamp) option.scale = std::max(option.scale, second_digits(value));
    return;
  }

  // A double could round a decimal, so that goes into a string.
  const bool is_decimal_digits = options.front().kind == TypeKind::decimal && value.kind() == Kind::number;
  Type added = is_decimal_digits ? Type{TypeKind::string} : own_type(value);
  if (std::ranges::find(options, added.kind, &Type::kind) != options.end()) return;
  if (value.kind() == Kind::array) widen(added, value);
  if (type.kind != TypeKind::choice)
    type = {.kind = TypeKind::choice, .is_nullable = type.is_nullable, .items = {type}};
  type.items.push_back(std::move(added));
}

bool has_only_integers(std::span<const Value> sample, std::size_t column, std::size_t width) {
  for (std::size_t cell = column; cell < sample.size(); cell += width) {
    if (!sample[cell].is_null() && !parse_integer(sample[cell].text())) return false;
  }
  return true;
}

/// How many digits of a second the field keeps of a timestamp or a time.
std::uint32_t second_digits(const Type& type) {
  if (type.kind == TypeKind::time || type.kind == TypeKind::timestamp) return type.scale;
  return type.items.empty() ? 9 : second_digits(type.items.front());
}

}  // namespace

ResultSchema::ResultSchema(std::span<const Column> columns, const SchemaOptions& options,
                           std::span<const Value> sample) {
  std::vector<std::string> names = field_names(columns, options.normalizes_names);
  const bool is_sqlite = options.product == Product::sqlite;
  std::vector<records::Field> fields;
  records::Arena arena;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Column& column = columns[index];
    const bool is_array = column.type == SqlType::array;
    const SqlType scalar = is_array ? column.element_type : column.type;
    Type type = scalar_type(column, scalar, options);
    const bool is_whole = is_sqlite && !options.uses_logical_types && column.type_name == "numeric" &&
                          has_only_integers(sample, index, columns.size());
    if (is_whole) type.kind = TypeKind::int64;
    Conversion conversion{
        .type = scalar,
        .is_to_text = type.kind == TypeKind::string && (!is_sqlite || is_decimal(scalar)),
        .has_temporal_text = type.kind == TypeKind::string,
        .ends_with_fraction =
            scalar == SqlType::timestamp && (!is_sqlite || (options.is_for_avro && column.type_name == "timestamp")),
        .parses_text = is_sqlite && type.kind != TypeKind::string && is_temporal(scalar)};
    if (is_array) type = {.kind = TypeKind::array, .items = {type}};
    // An outer join gives nulls in a column that has none, and not every driver knows.
    type.is_nullable = column.is_nullable || options.is_for_avro || options.product != Product::mysql;
    for (std::size_t cell = index; cell < sample.size(); cell += columns.size()) {
      arena.clear();
      widen(type, convert(conversion, sample[cell], arena));
    }
    const bool is_guessed = is_whole || (is_sqlite && column.type_name.empty());
    if (is_guessed && options.has_further_rows && type.kind == TypeKind::int64) widen(type, Value::number("0.5"));
    if (type.kind == TypeKind::unknown) type.kind = TypeKind::string;
    if (options.is_for_avro) conversion.second_digits = second_digits(type);
    conversions_.push_back(conversion);
    fields.push_back({.name = std::move(names[index]), .type = std::move(type)});
    if (options.is_for_avro) fields.back().default_json = "null";
  }

  records::Schema::Label label;
  if (options.is_for_avro) {
    label.name =
        normalized(columns.empty() || columns.front().table.empty() ? options.record_name : columns.front().table);
    label.space = "any.data";
  }
  schema_ = std::make_shared<const records::Schema>(std::move(fields), std::move(label));
}

void ResultSchema::convert(std::span<const Value> row, records::Record& record) const {
  const std::vector<records::Field>& fields = schema_->fields();
  const std::span<records::Member> members = record.arena.make<records::Member>(fields.size());
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Conversion& conversion = conversions_[index];
    const Value value = convert(conversion, row[index], record.arena);
    if (value.is_temporal() && conversion.second_digits < 9 && second_digits(value) > conversion.second_digits) {
      throw Error("column {} has a finer fraction of a second than its type and its first rows: cast it to text",
                  quote(fields[index].name));
    }
    members[index] = {fields[index].name, value};
  }
  record.fields = Value::object(members);
}

Value ResultSchema::convert(const Conversion& conversion, const Value& value, records::Arena& arena) {
  switch (value.kind()) {
    case Kind::number:
      if (conversion.is_to_text) return Value::string(value.text());
      // A reader that infers types would take `2` for an integer.
      if (is_floating(conversion.type) && value.text().find_first_of(".eE") == std::string_view::npos) {
        return Value::number(arena.keep(text_buffer().assign(value.text()).append(".0")));
      }
      return value;
    case Kind::string:
      if (conversion.parses_text) {
        const Value parsed = from_sql_text(value.text(), conversion.type, arena);
        return parsed.is_temporal() ? convert(conversion, parsed, arena) : value;
      }
      if (conversion.ends_with_fraction && conversion.has_temporal_text && is_whole_second(value.text())) {
        return Value::string(arena.keep(text_buffer().assign(value.text()).append(".0")));
      }
      return value;
    case Kind::date:
    case Kind::time:
    case Kind::timestamp: {
      // A writer that has no pattern counts in this unit, which must be the same for all rows.
      if (!conversion.has_temporal_text) return value.with_second_digits(3);
      std::string& buffer = text_buffer();
      const bool is_date_with_time = value.kind() == Kind::timestamp && !is_timestamp(conversion.type);
      to_sql_text(value, is_date_with_time ? SqlType::timestamp : conversion.type, buffer);
      if (conversion.ends_with_fraction && is_whole_second(buffer)) buffer += ".0";
      return Value::string(arena.keep(buffer));
    }
    case Kind::array: {
      const std::span<Value> elements = arena.make<Value>(value.elements().size());
      std::ranges::transform(value.elements(), elements.begin(),
                             [&](const Value& element) { return convert(conversion, element, arena); });
      return Value::array(elements);
    }
    default:
      return value;
  }
}

}  // namespace sluice::sql_module
