#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/read/max_value.hpp>
#include <sluice/flows/modules/sql/statement/statement_template.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using Kind = MaxValue::Kind;
using records::Value;

std::string hexadecimal(std::string_view bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) digits += fmt::format("{:02X}", byte);
  return digits;
}

/// As Java prints it: with at least one digit of the fraction, and no further zeros.
std::string java_timestamp(std::string_view text) {
  const bool ends_with_time =
      text.find(':') != std::string_view::npos && std::isdigit(static_cast<unsigned char>(text.back())) != 0;
  if (!ends_with_time) return std::string(text);
  if (text.find('.') == std::string_view::npos) return std::string(text) + ".0";
  while (text.ends_with('0') && !text.ends_with(".0")) text.remove_suffix(1);
  return std::string(text);
}

Value timestamp_of_seconds(std::string_view number) {
  const std::size_t point = std::min(number.find('.'), number.size());
  const std::string nanos = fmt::format("1{:0<9.9}", number.substr(std::min(point + 1, number.size())));
  return Value::temporal(records::Kind::timestamp,
                         {parse_integer(number.substr(0, point)).value_or(0),
                          static_cast<std::int32_t>(parse_integer(nanos).value_or(0) % 1'000'000'000)});
}

/// In JSON's spelling, if the text is a number.
std::optional<std::string> number_in(std::string_view text) {
  records::Arena arena;
  const Value value = from_sql_text(text, SqlType::decimal, arena);
  return value.kind() == records::Kind::number ? std::optional<std::string>(value.text()) : std::nullopt;
}

}  // namespace

MaxValue MaxValue::decode(Decoder& in) { return {static_cast<Kind>(in.number()), std::string(in.text())}; }

void MaxValue::encode(Encoder& out) const { out.number(static_cast<std::uint64_t>(kind)).text(text); }

MaxValueColumn::MaxValueColumn(std::string sql, const Column& column, Product product)
    : sql_(std::move(sql)),
      name_(plain_column_name(sql_)),
      type_(product == Product::sqlite && column.type_name.empty() ? SqlType::other : column.type),
      product_(product),
      is_in_seconds_(product == Product::mysql && column.type_name == "timestamp") {
  if (is_in_seconds_) type_ = SqlType::decimal;
}

std::vector<MaxValueColumn> MaxValueColumn::describe(std::span<const std::string> names, std::string_view source,
                                                     Connection& connection) {
  std::vector<MaxValueColumn> columns;
  if (names.empty()) return columns;
  const auto result =
      connection.execute(fmt::format("SELECT {} FROM {} WHERE 1 = 0", fmt::join(names, ", "), source), {});
  if (result->columns().size() != names.size()) throw Error("each maximum-value column must be one column");
  for (const std::string& name : names) {
    columns.push_back({name, result->columns()[columns.size()], connection.product()});
  }
  while (result->next_result()) {
  }
  return columns;
}

bool MaxValueColumn::is_temporal() const {
  return type_ == SqlType::date || type_ == SqlType::time || type_ == SqlType::time_with_zone || is_timestamp(type_);
}

std::string MaxValueColumn::compared() const { return is_in_seconds_ ? fmt::format("UNIX_TIMESTAMP({})", sql_) : sql_; }

std::string MaxValueColumn::index_condition() const {
  // If the clocks go back within the next hour, later rows have earlier local times.
  return is_in_seconds_ ? sql_ + " >= LEAST(FROM_UNIXTIME(?), FROM_UNIXTIME(? + 3600) - INTERVAL 1 HOUR)" : "";
}

bool MaxValueColumn::has_one_spelling() const {
  return product_ != Product::sqlite && (is_integer(type_) || is_temporal() || is_in_seconds_);
}

std::string MaxValueColumn::select(std::string_view expression) const {
  // The sign hides the declared type, so that the cell comes as it is stored.
  if (product_ == Product::sqlite) return fmt::format("+({})", expression);
  if (product_ == Product::postgresql && (is_temporal() || is_number(type_))) {
    return fmt::format("CAST({} AS text)", expression);
  }
  if (product_ == Product::mysql && is_temporal()) return fmt::format("CAST({} AS CHAR)", expression);
  // MySQL prints only six digits of a FLOAT.
  if (product_ == Product::mysql && is_floating(type_)) return fmt::format("({} + 0e0)", expression);
  return std::string(expression);
}

MaxValue MaxValueColumn::value_of(const Value& selected) const {
  if (selected.is_null()) return {};
  if (selected.kind() == records::Kind::bytes) return {Kind::bytes, std::string(selected.text())};
  std::string buffer;
  const std::string_view text = to_sql_text(selected, type_, buffer);
  const bool was_cast = product_ == Product::postgresql && is_number(type_) && number_in(text);
  return {was_cast || selected.kind() == records::Kind::number ? Kind::number : Kind::text, std::string(text)};
}

MaxValue MaxValueColumn::parse(std::string_view text) const {
  const bool is_sqlite = product_ == Product::sqlite;
  records::Arena arena;
  if (is_in_seconds_) {
    const Value timestamp = from_sql_text(text, SqlType::timestamp, arena);
    if (!timestamp.is_temporal()) {
      throw Error("initial.maxvalue.{} is {}, which is not like 2024-03-01 14:30:00", name_, quote(text));
    }
    const time::Instant instant = std::max(timestamp.instant(), time::Instant());
    return {Kind::number, fmt::format("{}.{:06}", instant.seconds, instant.nanos / 1000)};
  }
  if (is_number(type_) || (is_sqlite && type_ == SqlType::other)) {
    if (std::optional<std::string> number = number_in(text)) return {Kind::number, *std::move(number)};
    if (is_number(type_)) throw Error("initial.maxvalue.{} is {}, which is not a number", name_, quote(text));
  }
  if (!is_sqlite && type_ == SqlType::timestamp_with_zone) {
    // NiFi keeps such a value as the host's local time.
    return value_of(from_sql_text(text, type_, arena));
  }
  return {Kind::text, std::string(text)};
}

Parameter MaxValueColumn::parameter(const MaxValue& value, records::Arena& arena) const {
  const std::string_view text = arena.keep(value.text);
  if (value.kind == Kind::bytes) return {Value::bytes(text), SqlType::varbinary};
  if (value.kind == Kind::number) {
    if (product_ == Product::sqlite) return {Value::number(text)};
    const bool is_double = product_ == Product::mysql && is_floating(type_);
    return {Value::number(text), is_double ? SqlType::double_precision : type_};
  }
  if (product_ == Product::sqlite || product_ == Product::mysql) return {Value::string(text), SqlType::varchar};
  if (product_ == Product::postgresql) return {Value::string(text)};
  return {from_sql_text(text, type_, arena), type_};
}

std::string MaxValueColumn::literal(const MaxValue& value, DatabaseType dialect, Connection& connection) const {
  if (is_in_seconds_) {
    records::Arena arena;
    const std::string sql = fmt::format("SELECT CAST(FROM_UNIXTIME({}) AS CHAR)", value.text);
    return quote_string(java_timestamp(query_row(connection, sql, {}, arena).front().text()), product_);
  }
  if (value.kind == Kind::bytes) {
    return product_ == Product::sql_server ? "0x" + hexadecimal(value.text) : "X'" + hexadecimal(value.text) + "'";
  }
  // Without quotes PostgreSQL would compare a `real` as a double, which it does not equal.
  const bool needs_quotes = product_ == Product::postgresql && type_ == SqlType::real;
  if (value.kind == Kind::number && !needs_quotes) return value.text;
  std::string quoted =
      quote_string(type_ == SqlType::timestamp_with_zone ? value.text : attribute_text(value), product_);
  if (!is_temporal() || (!is_oracle(dialect) && dialect != DatabaseType::phoenix)) return quoted;
  if (type_ == SqlType::time) return "time " + quoted;
  return (value.text.find(':') == std::string::npos ? "date " : "timestamp ") + quoted;
}

std::string MaxValueColumn::attribute_text(const MaxValue& value) const {
  if (value.kind == Kind::bytes) return hexadecimal(value.text);
  if (product_ == Product::sqlite || !(is_timestamp(type_) || is_in_seconds_)) return value.text;
  if (type_ == SqlType::timestamp) return java_timestamp(value.text);
  records::Arena arena;
  std::string buffer;
  const Value timestamp = is_in_seconds_ ? timestamp_of_seconds(value.text) : from_sql_text(value.text, type_, arena);
  return java_timestamp(to_sql_text(timestamp, SqlType::timestamp, buffer));
}

std::string plain_column_name(std::string_view sql) {
  std::string name;
  for (const char c : trim(sql)) {
    if (c != '"' && c != '`' && c != '[' && c != ']') name += c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
  }
  return name;
}

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> items;
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    if (const std::string_view item = trim(list.substr(start, end - start)); !item.empty()) items.emplace_back(item);
    start = end + 1;
  }
  return items;
}

std::string state_key(char kind, std::string_view table, std::string_view column) {
  return Encoder(std::string_view(&kind, 1)).uuid(digest(Encoder().text(table).text(column).take())).take();
}

std::vector<Value> query_row(Connection& connection, std::string_view sql, std::span<const Parameter> parameters,
                             records::Arena& arena) {
  const std::unique_ptr<Result> result = connection.execute(sql, parameters);
  std::vector<Value> row(result->columns().size());
  if (row.empty() || !result->next(row, arena)) throw Error("the database gave no row for {}", quote(sql));
  for (Value& value : row) value = arena.keep(value);
  while (result->next_result()) {
  }
  return row;
}

}  // namespace sluice::sql_module
