#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include <sqlite3.h>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/sqlite/sqlite_values.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::sql_module {
namespace {

using records::Kind;
using records::Value;

constexpr auto named_types = std::to_array<std::pair<std::string_view, SqlType>>({
    {"boolean", SqlType::boolean},
    {"bool", SqlType::boolean},
    {"decimal", SqlType::decimal},
    {"numeric", SqlType::numeric},
    {"date", SqlType::date},
    {"time", SqlType::time},
    {"datetime", SqlType::timestamp},
    {"timestamp", SqlType::timestamp},
    {"timestamp without time zone", SqlType::timestamp},
    {"timestamp with time zone", SqlType::timestamp_with_zone},
    {"timestamptz", SqlType::timestamp_with_zone},
    {"binary", SqlType::binary},
    {"varbinary", SqlType::varbinary},
    {"bytea", SqlType::varbinary},
    {"interval", SqlType::other},
    {"point", SqlType::other},
});

/// SQLite's rules of affinity: the first of these that the name contains decides.
constexpr auto affinities = std::to_array<std::pair<std::string_view, SqlType>>({
    {"int", SqlType::bigint},
    {"char", SqlType::varchar},
    {"clob", SqlType::varchar},
    {"text", SqlType::varchar},
    {"blob", SqlType::blob},
    {"real", SqlType::double_precision},
    {"floa", SqlType::double_precision},
    {"doub", SqlType::double_precision},
});

constexpr double julian_day_of_1970 = 2'440'587.5;
constexpr double millis_per_day = 86'400'000;
/// The years 1 to 9999. A number beyond them is no date.
constexpr double first_millis = -62'135'596'800'000;
constexpr double last_millis = 253'402'300'799'999;

SqlType type_named(std::string_view name) {
  for (const auto& [known, type] : named_types) {
    if (name == known) return type;
  }
  for (const auto& [part, type] : affinities) {
    if (name.find(part) != std::string_view::npos) return type;
  }
  return SqlType::other;
}

std::uint32_t size_of(std::string_view text) {
  const std::int64_t size = parse_integer(trim(text)).value_or(0);
  return std::in_range<std::uint32_t>(size) ? static_cast<std::uint32_t>(size) : 0;
}

std::optional<Kind> temporal_kind_of(SqlType type) {
  if (type == SqlType::date) return Kind::date;
  if (type == SqlType::time) return Kind::time;
  return is_timestamp(type) ? std::optional(Kind::timestamp) : std::nullopt;
}

std::optional<Value> temporal_of(double millis, SqlType type) {
  const std::optional<Kind> kind = temporal_kind_of(type);
  if (!kind || millis < first_millis || millis > last_millis) return std::nullopt;
  return records::as_temporal(*kind, Value::temporal(Kind::timestamp, time::Instant::of_millis(std::llround(millis))));
}

/// The double to bind for a number that is no 64-bit integer. With nothing it is bound as text, which keeps all its
/// digits unless the column's affinity rounds it.
std::optional<double> double_for(std::string_view text, SqlType type) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  if (is_floating(type)) return number;
  if (is_decimal(type) && text.ends_with('0')) return std::nullopt;  // in a text column, `1.50` keeps its zero
  const auto exact = records::DecimalNumber::parse(text);
  return exact && exact->survives_double() ? std::optional(number) : std::nullopt;
}

int bind_value(sqlite3_stmt* statement, int index, const Value& value, SqlType type) {
  if (value.is_null()) return sqlite3_bind_null(statement, index);
  std::string buffer;
  const std::string_view text = to_sql_text(value, type, buffer);
  const char* const start = text.empty() ? "" : &text.front();  // a null pointer would bind NULL
  if (value.kind() == Kind::bytes || is_binary(type)) {
    return sqlite3_bind_blob64(statement, index, start, text.size(), SQLITE_TRANSIENT);
  }
  const bool takes_any = type == SqlType::other || type == SqlType::null;
  if (is_boolean(type) || (value.kind() == Kind::boolean && (takes_any || is_number(type)))) {
    if (equals_ignoring_case(text, "true")) return sqlite3_bind_int(statement, index, 1);
    if (equals_ignoring_case(text, "false")) return sqlite3_bind_int(statement, index, 0);
  }
  if (is_number(type) || is_boolean(type) || (takes_any && value.kind() == Kind::number)) {
    const std::optional<std::int64_t> whole = is_floating(type) ? std::nullopt : parse_integer(text);
    if (whole) return sqlite3_bind_int64(statement, index, *whole);
    if (const auto number = double_for(text, type)) return sqlite3_bind_double(statement, index, *number);
  }
  return sqlite3_bind_text64(statement, index, start, text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

}  // namespace

Column declared_sqlite_column(std::string_view declaration) {
  const std::size_t open = std::min(declaration.find('('), declaration.size());
  Column column;
  column.type_name = trim(declaration.substr(0, open));
  for (char& c : column.type_name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  column.type = type_named(column.type_name);
  if (open < declaration.size() && !is_integer(column.type) && !is_floating(column.type)) {
    const std::string_view sizes = declaration.substr(open + 1, declaration.find(')') - open - 1);
    const std::size_t comma = sizes.find(',');
    column.precision = size_of(sizes.substr(0, comma));
    if (comma != std::string_view::npos) column.scale = size_of(sizes.substr(comma + 1));
  }
  return column;
}

void bind_sqlite_value(SqliteHandle& handle, sqlite3_stmt* statement, int index, const Value& value, SqlType type) {
  handle.check(bind_value(statement, index, value, type));
}

Value from_sqlite_integer(std::int64_t number, SqlType type, std::int64_t unit_millis, records::Arena& arena) {
  if (is_boolean(type) && (number == 0 || number == 1)) return Value::boolean(number == 1);
  const std::optional<Value> temporal =
      temporal_of(static_cast<double>(number) * static_cast<double>(unit_millis), type);
  return temporal ? *temporal : arena.integer(number);
}

Value from_sqlite_float(double number, SqlType type, records::Arena& arena) {
  if (!std::isfinite(number)) return Value::string(number < 0 ? "-Infinity" : "Infinity");
  if (const auto temporal = temporal_of((number - julian_day_of_1970) * millis_per_day, type)) return *temporal;
  const Value shortest = arena.real(number);
  if (!is_decimal(type) || records::PlainNumber::parse(shortest.text())) return shortest;
  return Value::number(arena.keep(records::DecimalNumber::parse(shortest.text())->plain()));
}

Value from_sqlite_text(std::string_view text, SqlType type, records::Arena& arena) {
  // What SQLite has left as text in a column for numbers or bytes is text. So is a date, which then keeps its spelling
  // unless a ResultSchema with logical types parses it.
  return from_sql_text(text, is_boolean(type) ? type : SqlType::varchar, arena);
}

}  // namespace sluice::sql_module
