#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/mariadb/values.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::mariadb {
namespace {

using records::Kind;
using records::Value;

constexpr unsigned binary_charset = 63;
constexpr std::size_t most_decimal_digits = 65;
constexpr std::int64_t day_seconds = 86'400;

// clang-format off
constexpr auto types_by_name = std::to_array<std::pair<std::string_view, SqlType>>({
    {"tinyint", SqlType::tinyint}, {"smallint", SqlType::smallint}, {"mediumint", SqlType::integer},
    {"int", SqlType::integer}, {"bigint", SqlType::bigint}, {"bit", SqlType::bigint}, {"year", SqlType::smallint},
    {"decimal", SqlType::decimal}, {"float", SqlType::real}, {"double", SqlType::double_precision},
    {"date", SqlType::date}, {"time", SqlType::time}, {"datetime", SqlType::timestamp},
    {"timestamp", SqlType::timestamp},
    {"char", SqlType::character}, {"enum", SqlType::character}, {"set", SqlType::character},
    {"varchar", SqlType::varchar}, {"tinytext", SqlType::varchar}, {"text", SqlType::longvarchar},
    {"mediumtext", SqlType::longvarchar}, {"longtext", SqlType::longvarchar},
    {"binary", SqlType::binary}, {"varbinary", SqlType::varbinary}, {"tinyblob", SqlType::varbinary},
    {"blob", SqlType::longvarbinary}, {"mediumblob", SqlType::longvarbinary}, {"longblob", SqlType::longvarbinary},
    {"vector", SqlType::varbinary}, {"geometry", SqlType::binary}, {"point", SqlType::binary},
    {"linestring", SqlType::binary}, {"polygon", SqlType::binary}, {"multipoint", SqlType::binary},
    {"multilinestring", SqlType::binary}, {"multipolygon", SqlType::binary}, {"geometrycollection", SqlType::binary},
    {"geomcollection", SqlType::binary}, {"null", SqlType::null},
});

std::string_view type_name_of(const MYSQL_FIELD& field) {
  // MariaDB says here that a text is JSON, a uuid or an address.
  for (const auto attribute : {MARIADB_FIELD_ATTR_FORMAT_NAME, MARIADB_FIELD_ATTR_DATA_TYPE_NAME}) {
    MARIADB_CONST_STRING name{};
    if (mariadb_field_attr(&name, &field, attribute) == 0 && name.length != 0) return {name.str, name.length};
  }
  const bool is_bytes = field.charsetnr == binary_charset;
  switch (field.type) {
    case MYSQL_TYPE_TINY: return "tinyint";
    case MYSQL_TYPE_SHORT: return "smallint";
    case MYSQL_TYPE_INT24: return "mediumint";
    case MYSQL_TYPE_LONG: return "int";
    case MYSQL_TYPE_LONGLONG: return "bigint";
    case MYSQL_TYPE_BIT: return (field.flags & BINARY_FLAG) != 0 ? "bit expression" : "bit";
    case MYSQL_TYPE_YEAR: return "year";
    case MYSQL_TYPE_DECIMAL: case MYSQL_TYPE_NEWDECIMAL: return "decimal";
    case MYSQL_TYPE_FLOAT: return "float";
    case MYSQL_TYPE_DOUBLE: return "double";
    case MYSQL_TYPE_DATE: case MYSQL_TYPE_NEWDATE: return "date";
    case MYSQL_TYPE_TIME: return "time";
    case MYSQL_TYPE_DATETIME: return "datetime";
    case MYSQL_TYPE_TIMESTAMP: return "timestamp";
    case MYSQL_TYPE_JSON: return "json";
    case MYSQL_TYPE_GEOMETRY: return "geometry";
    case MYSQL_TYPE_NULL: return "null";
    case MYSQL_TYPE_TINY_BLOB: case MYSQL_TYPE_MEDIUM_BLOB: case MYSQL_TYPE_LONG_BLOB: case MYSQL_TYPE_BLOB:
      return is_bytes ? "blob" : "text";
    case MYSQL_TYPE_STRING:
      if ((field.flags & (ENUM_FLAG | SET_FLAG)) != 0) return (field.flags & ENUM_FLAG) != 0 ? "enum" : "set";
      return is_bytes ? "binary" : "char";
    default: return is_bytes ? "varbinary" : "varchar";
  }
}
// clang-format on

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

BoundValue bound_bytes(enum_field_types type, std::string_view bytes) { return {type, false, 0, bytes}; }

/// As text, a number would be compared as a double, be no use after LIMIT, and be stored in a BIT as its characters.
BoundValue bound_number(std::string_view text, const Column& column) {
  if (!is_decimal(column.type) && !is_floating(column.type)) {
    const auto natural = parse_whole_text<std::uint64_t>(text);
    if (natural) return {MYSQL_TYPE_LONGLONG, column.is_unsigned || *natural >> 63U != 0, *natural, {}};
    const auto negative = parse_whole_text<std::int64_t>(text);
    if (negative) return {MYSQL_TYPE_LONGLONG, false, static_cast<std::uint64_t>(*negative), {}};
  }
  const auto plain = is_floating(column.type) ? std::nullopt : records::PlainNumber::parse(text);
  if (plain && plain->whole_digits + plain->fraction_digits <= most_decimal_digits) {
    return bound_bytes(MYSQL_TYPE_NEWDECIMAL, text);
  }
  const auto real = is_floating(column.type) ? parse_whole_text<double>(text) : std::nullopt;
  if (real && std::isfinite(*real)) return {MYSQL_TYPE_DOUBLE, false, std::bit_cast<std::uint64_t>(*real), {}};
  return bound_bytes(MYSQL_TYPE_STRING, text);
}

/// MariaDB parses no offset from UTC.
bool has_offset(std::string_view timestamp) {
  constexpr std::size_t minutes_end = 16;
  return timestamp.find_first_of("Z+-", minutes_end) != std::string_view::npos;
}

Value decode_bits(std::string_view bytes, const Column& column, records::Arena& arena) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return is_boolean(column.type) ? Value::boolean(number != 0) : Value::number(arena.keep(DecimalText(number).view()));
}

}  // namespace

MYSQL_BIND BoundValue::bind() {
  MYSQL_BIND bind{};
  bind.buffer_type = type;
  bind.is_unsigned = is_unsigned ? 1 : 0;
  // The library takes a null pointer for a null value.
  bind.buffer = has_bits() || bytes.empty() ? static_cast<void*>(&bits) : const_cast<char*>(bytes.data());
  bind.buffer_length = bytes.size();
  return bind;
}

void ValueCodec::set_type(Column& column, std::uint64_t width) const {
  const std::string_view name = column.type_name == "bit expression" ? "bit" : std::string_view(column.type_name);
  const auto* const found = std::ranges::find(types_by_name, name, &std::pair<std::string_view, SqlType>::first);
  column.type = found != types_by_name.end() ? found->second : SqlType::other;
  if (width == 1 && (name == "bit" || (name == "tinyint" && options_.tinyint1_is_boolean && !column.is_unsigned))) {
    column.type = SqlType::bit;
  }
  if (name == "bit") column.is_unsigned = width == 64;  // any other fits a signed number
  if (name == "year" && options_.year_is_date) column.type = SqlType::date;
  if (name == "timestamp" && zone_.fixed_offset) column.type = SqlType::timestamp_with_zone;
}

Column ValueCodec::describe(const MYSQL_FIELD& field) const {
  constexpr unsigned most_scale = 38;  // more stands for none
  constexpr unsigned character_bytes = 4;
  Column column{.name = decode_text({field.name, field.name_length}, "UTF-8"),
                .type_name = std::string(type_name_of(field)),
                .is_unsigned = (field.flags & UNSIGNED_FLAG) != 0 && IS_NUM(field.type),
                .is_nullable = (field.flags & NOT_NULL_FLAG) == 0,
                .table = std::string(field.org_table, field.org_table_length)};
  set_type(column, field.length);
  const auto length = static_cast<std::uint32_t>(field.length);
  const bool has_scale = is_decimal(column.type) || is_timestamp(column.type) || column.type == SqlType::time;
  column.scale = has_scale && field.decimals <= most_scale ? field.decimals : 0;
  if (is_decimal(column.type)) {
    column.precision = length - std::min(length, (column.scale > 0 ? 1U : 0U) + (column.is_unsigned ? 0U : 1U));
  } else if (column.type == SqlType::integer) {
    column.precision = field.type == MYSQL_TYPE_INT24 ? 8 : 10;  // the display width is no limit
  } else if (!is_number(column.type)) {
    column.precision = field.charsetnr == binary_charset ? length : length / character_bytes;
  }
  return column;
}

std::string_view ValueCodec::print_temporal(const Value& value, const Column& column, std::string& buffer) const {
  const SqlType type = column.type;
  if (column.type_name == "year") return to_sql_text(value, SqlType::date, buffer).substr(0, 4);
  if (type == SqlType::date) return to_sql_text(value, type, buffer);
  if (type == SqlType::time || type == SqlType::time_with_zone) return to_sql_text(value, SqlType::time, buffer);
  const bool has_fixed_offset = type == SqlType::timestamp_with_zone && zone_.fixed_offset;
  if (value.kind() != Kind::timestamp && !has_fixed_offset) {
    return to_sql_text(value, is_timestamp(type) ? SqlType::timestamp : SqlType::other, buffer);
  }
  const time::Instant instant = records::as_temporal(Kind::timestamp, value).instant();
  const std::int64_t local =
      instant.seconds + (has_fixed_offset ? *zone_.fixed_offset : zone_.datetimes.offset_at(instant));
  const std::int64_t second_of_day = (local % day_seconds + day_seconds) % day_seconds;
  std::string clock;
  to_sql_text(Value::temporal(Kind::time, {second_of_day, instant.nanos}), SqlType::time, clock);
  to_sql_text(Value::temporal(Kind::date, {local - second_of_day}), SqlType::date, buffer);
  return buffer.append(" ").append(clock);
}

BoundValue ValueCodec::encode(const Value& value, const Column& column, std::string& buffer) const {
  if (value.is_null()) return {};
  const SqlType type = column.type;
  if (value.is_temporal()) return bound_bytes(MYSQL_TYPE_STRING, print_temporal(value, column, buffer));

  const std::string_view text = to_sql_text(value, type, buffer);
  const bool is_untyped = (type == SqlType::other || type == SqlType::null) && column.type_name.empty();
  if (is_binary(type) || (value.kind() == Kind::bytes && (is_untyped || !is_valid_utf8(text)))) {
    return bound_bytes(MYSQL_TYPE_BLOB, text);
  }
  if (value.kind() == Kind::boolean && (is_untyped || is_number(type))) {
    return bound_number(value.is_true() ? "1" : "0", column);
  }
  if (is_boolean(type)) {
    if (equals_ignoring_case(text, "true")) return bound_number("1", column);
    return bound_number(equals_ignoring_case(text, "false") ? "0" : text, column);
  }
  if (value.kind() == Kind::bytes) return bound_bytes(MYSQL_TYPE_STRING, text);
  if (is_number(type) || (is_untyped && value.kind() == Kind::number)) return bound_number(text, column);
  if (is_timestamp(type) && (has_offset(text) || (type == SqlType::timestamp_with_zone && zone_.fixed_offset))) {
    records::Arena arena;
    const Value parsed = from_sql_text(text, type, arena);
    if (parsed.is_temporal()) return bound_bytes(MYSQL_TYPE_STRING, print_temporal(parsed, column, buffer));
  }
  return bound_bytes(MYSQL_TYPE_STRING, text);
}

Value ValueCodec::decode_dated(std::string_view text, const Column& column, records::Arena& arena) const {
  if (column.type_name == "year") text = arena.keep(fmt::format("{:0>4}-{}", text, text == "0000" ? "00-00" : "01-01"));
  if (text.starts_with("0000-00-00")) {
    if (options_.zero_dates == ZeroDates::null) return {};
    if (options_.zero_dates == ZeroDates::round) text = "0001-01-01";
    if (options_.zero_dates == ZeroDates::refuse) {
      throw Refusal(fmt::format("the column {} has a date of zeros, which the URL's zeroDateTimeBehavior refuses",
                                quote(column.name)),
                    "22007");
    }
  }
  std::array<char, 40> room{};
  if (column.type == SqlType::date || text.size() >= room.size()) return from_sql_text(text, column.type, arena);

  // Read as UTC, the text gives the seconds on the zone's clocks.
  *std::ranges::copy(text, room.begin()).out = 'Z';
  const Value on_clock = from_sql_text({room.data(), text.size() + 1}, SqlType::timestamp, arena);
  if (!on_clock.is_temporal()) return Value::string(text);
  time::Instant instant = on_clock.instant();
  instant.seconds = column.type == SqlType::timestamp_with_zone ? instant.seconds - zone_.fixed_offset.value_or(0)
                                                                : zone_.datetimes.to_utc(instant.seconds);
  return Value::temporal(Kind::timestamp, instant).with_second_digits(on_clock.second_digits());
}

Value ValueCodec::decode(std::string_view text, const Column& column, records::Arena& arena) const {
  const SqlType type = column.type;
  if (type == SqlType::date || is_timestamp(type)) return decode_dated(text, column, arena);
  if ((type == SqlType::bit || type == SqlType::bigint) && column.type_name == "bit") {
    return decode_bits(text, column, arena);
  }
  if (type == SqlType::bit) return Value::boolean(text != "0");
  return from_sql_text(text, type, arena);
}

}  // namespace sluice::sql_module::mariadb
