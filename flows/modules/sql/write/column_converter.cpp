#include <algorithm>
#include <array>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/write/column_converter.hpp>
#include <sluice/flows/sdk/codecs.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Arena;
using records::Kind;
using records::TypeKind;
using records::Value;

/// More digits than any database's integer has.
constexpr std::int64_t max_whole_digits = 100;

bool is_text(SqlType type) {
  using enum SqlType;
  constexpr std::array types{character, varchar, longvarchar, nchar, nvarchar, longnvarchar, clob, nclob};
  return std::ranges::count(types, type) > 0;
}

bool is_time(SqlType type) { return type == SqlType::time || type == SqlType::time_with_zone; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return equals_ignoring_case(text, word); });
}

/// Every database reads what follows such a year as the month and then the day.
bool starts_with_year(std::string_view text) {
  return text.size() >= 8 && std::ranges::all_of(text.substr(0, 4), is_digit) &&
         (text[4] == '-' || text[4] == '/' || text[4] == '.');
}

/// For a text that starts with a date.
bool has_offset(std::string_view text) {
  constexpr std::size_t date_and_hour = 13;
  return text.size() > date_and_hour &&
         std::ranges::any_of(text.substr(date_and_hour), [](char c) { return c == 'Z' || c == '+' || c == '-'; });
}

std::string decode(std::string_view text, codecs::Radix radix) {
  const std::unique_ptr<codecs::Codec> decoder = codecs::radix_decoder(radix);
  std::string bytes;
  while (!decoder->convert(text, true, [&](std::string_view piece) { bytes += piece; })) {
  }
  return bytes;
}

}  // namespace

ColumnConverter::ColumnConverter(const Column& column, Product product, const ConversionRules& rules)
    : rules_(&rules),
      product_(product),
      sql_type_(column.type == SqlType::array ? column.element_type : column.type),
      is_array_(column.type == SqlType::array),
      has_own_separators_(rules.is_textual && !rules.formats.numbers.is_default()) {
  Target& target = is_array_ ? element_ : type_;
  if (product == Product::sqlite && column.type_name.empty()) {
    target = Target::untyped;
  } else if (is_text(sql_type_)) {
    target = Target::text;
  } else if (is_number(sql_type_)) {
    // SQLite keeps a fraction in any column.
    target = is_integer(sql_type_) && product != Product::sqlite ? Target::integer : Target::number;
  } else if (is_boolean(sql_type_)) {
    target = sql_type_ == SqlType::bit && column.precision > 1 ? Target::any : Target::boolean;
  } else if (sql_type_ == SqlType::date || is_time(sql_type_) || is_timestamp(sql_type_)) {
    target = Target::temporal;
  } else if (is_binary(sql_type_)) {
    target = Target::binary;
  }
}

Value ColumnConverter::convert_slowly(const Value& value, Arena& arena) const {
  return is_array_ ? to_array(value, arena) : to_scalar(type_, value, arena);
}

Value ColumnConverter::to_array(const Value& value, Arena& arena) const {
  if (value.kind() != Kind::array)
    return value.kind() == Kind::string && records::is_blank(value.text()) ? Value() : value;
  const std::span<Value> elements = arena.make<Value>(value.elements().size());
  std::ranges::transform(value.elements(), elements.begin(), [&](const Value& element) {
    if (element.is_null()) return element;
    return element.kind() == Kind::array ? to_array(element, arena) : to_scalar(element_, element, arena);
  });
  return Value::array(elements);
}

Value ColumnConverter::to_scalar(Target target, const Value& value, Arena& arena) const {
  const bool is_spelled = value.has_text() && value.kind() != Kind::bytes;
  switch (target) {
    case Target::any:
      break;
    case Target::untyped:
      if (rules_->is_textual && is_spelled && records::PlainNumber::parse(value.text())) {
        return Value::number(value.text());
      }
      break;
    case Target::text:
      return is_spelled ? Value::string(value.text()) : value;
    case Target::integer:
    case Target::number:
      return to_number(target == Target::integer, value, arena);
    case Target::boolean:
      return to_boolean(value);
    case Target::temporal:
      return to_temporal(value, arena);
    case Target::binary:
      return to_binary(value, arena);
  }
  return value;
}

Value ColumnConverter::to_number(bool is_whole, const Value& value, Arena& arena) const {
  const bool is_respelled = has_own_separators_ && value.kind() == Kind::string;
  if (const auto plain = records::PlainNumber::parse(value.text()); plain && !is_respelled) {
    if (!is_whole || plain->fraction_digits == 0) return Value::number(value.text());
  }
  if (value.is_temporal()) {
    return records::Coercion{rules_->formats, arena}.to({.kind = TypeKind::int64}, value);
  }
  if (!value.has_text() || value.kind() == Kind::bytes) refuse(value, "is not a number");
  std::string_view text = trim(value.text());
  if (text.empty()) return {};
  if (is_among(text, {"true", "false"})) return Value::number(text.size() == 4 ? "1" : "0");
  if (!is_whole && is_among(text, {"NaN", "Infinity", "-Infinity"})) return Value::string(text);

  const records::NumberFormat& format = rules_->formats.numbers;
  if (is_respelled) text = arena.keep(format.normalize(text).value_or(""));
  const std::optional<records::DecimalNumber> number = records::DecimalNumber::parse(text);
  if (!number) {
    const std::string advice = rules_->is_textual ? format.advice(value.text()) : "";
    // PostgreSQL has further spellings, as for money, and refuses the rest in its own words.
    if (product_ == Product::postgresql && advice.empty()) return value;
    refuse(value, "is not a number" + advice);
  }
  if (!is_whole) return from_sql_text(text, SqlType::numeric, arena);
  if (number->fraction_digits() > 0 || number->whole_digits() > max_whole_digits) {
    refuse(value, "does not fit an integer column");
  }
  return Value::number(arena.keep(number->plain()));
}

Value ColumnConverter::to_boolean(const Value& value) const {
  if (value.kind() == Kind::boolean) return value;
  const std::string_view text = trim(value.text());
  if (is_among(text, {"true", "1", "t", "yes", "y", "on"})) return Value::boolean(true);
  if (is_among(text, {"false", "0", "f", "no", "n", "off"})) return Value::boolean(false);
  if (value.kind() == Kind::string && text.empty()) return {};
  // MySQL's boolean is a small integer.
  if (product_ == Product::mysql && parse_integer(text)) return Value::number(text);
  refuse(value, "is neither true nor false");
}

Value ColumnConverter::to_temporal(const Value& value, Arena& arena) const {
  if (value.is_temporal()) return value;
  const Kind kind = is_time(sql_type_) ? Kind::time : (sql_type_ == SqlType::date ? Kind::date : Kind::timestamp);
  const std::string_view name = kind == Kind::time ? "Time" : (kind == Kind::date ? "Date" : "Timestamp");
  if (value.kind() != Kind::string && value.kind() != Kind::number) refuse(value, "is not a date or a time");
  const std::string_view text = trim(value.text());
  if (text.empty()) return {};

  const records::ValueFormats& formats = rules_->formats;
  for (const Kind tried : {kind, kind == Kind::timestamp ? Kind::date : Kind::timestamp}) {
    if (!formats.pattern(tried)) continue;
    if (const std::optional<Value> temporal = formats.parse(tried, text)) return *temporal;
  }
  if (kind == Kind::time ? text.find(':') != std::string_view::npos : starts_with_year(text)) {
    // Under a pattern such as yyyy-dd-MM, what does not fit is a mistake, and no ISO date.
    const Value iso = from_iso(text, arena);
    if (!formats.pattern(kind) || from_sql_text(text, sql_type_, arena).is_temporal()) return iso;
  } else if (parse_integer(text) && (!formats.pattern(kind) || value.kind() == Kind::number)) {
    static const records::ValueFormats millis;
    const TypeKind type =
        kind == Kind::time ? TypeKind::time : (kind == Kind::date ? TypeKind::date : TypeKind::timestamp);
    if (const auto temporal = records::Coercion{millis, arena}.attempt({.kind = type}, value)) return *temporal;
  }
  if (product_ == Product::postgresql && is_among(text, {"infinity", "-infinity"})) return value;
  if (product_ == Product::sqlite && !formats.pattern(kind)) return value;  // its dates are text of any form
  refuse(value, formats.pattern(kind)
                    ? fmt::format("does not fit the reader's {} Format", name)
                    : fmt::format("is neither ISO 8601 nor milliseconds since 1970: set the reader's {} Format", name));
}

/// Leaves the parsing to the database where that gives the same.
Value ColumnConverter::from_iso(std::string_view text, Arena& arena) const {
  const bool parses_iso = product_ == Product::postgresql || product_ == Product::mysql;
  // In a column without a zone, PostgreSQL would drop an offset and MariaDB refuse it.
  const bool loses_offset =
      (sql_type_ == SqlType::timestamp || (product_ == Product::mysql && is_timestamp(sql_type_))) && has_offset(text);
  if (product_ == Product::sqlite || (parses_iso && !loses_offset)) return Value::string(text);
  return from_sql_text(text, sql_type_, arena);
}

Value ColumnConverter::to_binary(const Value& value, Arena& arena) const {
  if (value.kind() == Kind::bytes) return value;
  if (!value.has_text()) return records::Coercion{rules_->formats, arena}.to({.kind = TypeKind::bytes}, value);
  if (rules_->binary_format == BinaryFormat::utf8) return Value::bytes(value.text());
  const bool is_hex = rules_->binary_format == BinaryFormat::hexadecimal;
  try {
    return Value::bytes(arena.keep(decode(value.text(), is_hex ? codecs::Radix::hex : codecs::Radix::base64)));
  } catch (const codecs::BadInput&) {
    refuse(value, fmt::format("is not {}: check Binary String Format", is_hex ? "hexadecimal" : "Base64"));
  }
}

void ColumnConverter::refuse(const Value& value, std::string_view problem) const {
  std::string buffer;
  throw Error("{} {}", quote(records::to_text(value, rules_->formats, buffer)), problem);
}

}  // namespace sluice::sql_module
