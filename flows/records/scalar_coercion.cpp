#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/records/avro_resolution.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/scalar_coercion.hpp>

namespace sluice::records {
namespace {

template <class Number>
std::optional<Number> read(std::string_view text) {
  Number number{};
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  return fault == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

bool is_whole(const Type& type, std::string_view text) {
  return type.kind == TypeKind::int32 ? read<std::int32_t>(text).has_value() : read<std::int64_t>(text).has_value();
}

bool fits_decimal(const Type& type, const DecimalNumber& numeral) {
  return numeral.fraction_digits() <= type.scale && numeral.whole_digits() <= type.precision - type.scale;
}

bool is_non_finite(std::string_view text) { return text == "NaN" || text == "Infinity" || text == "-Infinity"; }

bool is_uuid(std::string_view text) {
  constexpr std::string_view layout = "........-....-....-....-............";
  return std::ranges::equal(
      text, layout, [](unsigned char c, char wanted) { return wanted == '-' ? c == '-' : std::isxdigit(c) != 0; });
}

template <class Real>
std::optional<Value> to_real(std::string_view text, Arena& arena) {
  const std::optional<Real> number = read<Real>(text);
  return number ? std::optional(arena.real(*number)) : std::nullopt;
}

std::optional<Value> to_number(const Type& type, std::string_view text, Arena& arena) {
  const bool is_real = type.kind == TypeKind::float32 || type.kind == TypeKind::float64;
  if (is_real && is_non_finite(text)) return Value::string(text);
  const std::optional<PlainNumber> plain = PlainNumber::parse(text);
  if (plain && (is_real ? type.is_inferred : type.kind != TypeKind::decimal && is_whole(type, text))) {
    return Value::number(text);
  }
  if (is_real) {
    if (!plain && !DecimalNumber::parse(text)) return std::nullopt;
    if (text.starts_with('+')) text.remove_prefix(1);
    return type.kind == TypeKind::float32 ? to_real<float>(text, arena) : to_real<double>(text, arena);
  }

  const std::optional<DecimalNumber> numeral = DecimalNumber::parse(text);
  if (!numeral) return std::nullopt;
  if (type.kind == TypeKind::decimal) {
    if (!fits_decimal(type, *numeral)) return std::nullopt;
    return Value::number(plain && plain->fraction_digits <= type.scale ? text : arena.keep(numeral->plain()));
  }
  if (numeral->fraction_digits() > 0 || numeral->whole_digits() > 19) return std::nullopt;
  const std::string digits = numeral->plain();
  return is_whole(type, digits) ? std::optional(Value::number(arena.keep(digits))) : std::nullopt;
}

/// A number means milliseconds, which is how temporal values are written. As in NiFi, it means microseconds only if it
/// is too large for milliseconds, and nanoseconds if the type says so.
std::uint32_t second_digits_of(const Type& type, std::int64_t count) {
  constexpr std::int64_t year_10000_millis = 253'402'300'800'000;
  constexpr std::int64_t day_millis = 86'400'000;
  const std::int64_t limit = type.kind == TypeKind::time ? day_millis : year_10000_millis;
  return type.scale == 9 || count >= limit || count <= -limit ? type.scale : 3;
}

std::optional<Value> from_count(const Type& type, std::int64_t count) {
  const Kind kind = kind_of(type.kind);
  const std::uint32_t digits = second_digits_of(type, count);
  const std::int64_t per_milli = ticks_per_second(digits) / 1000;
  const std::int64_t rest = (count % per_milli + per_milli) % per_milli;
  const std::optional<Value> temporal = from_millis(kind, count / per_milli - (count < 0 && rest != 0 ? 1 : 0));
  if (!temporal) return std::nullopt;
  // 20240131, or a number of days, would be taken for the first day of 1970.
  if (kind == Kind::date && count > 0 && count < 100'000'000 && to_millis(*temporal) != count) return std::nullopt;
  time::Instant instant = temporal->instant();
  instant.nanos += static_cast<std::int32_t>(rest * (1'000'000 / per_milli));
  return Value::temporal(kind, instant).with_second_digits(digits);
}

/// The number that a temporal value was read from, or else its milliseconds. As in NiFi, a date in a long is
/// milliseconds too.
std::int64_t count_of(const Value& temporal, const Type& type) {
  const bool is_date = temporal.kind() == Kind::date;
  const std::optional<std::int64_t> stored = avro_stored_count(temporal);
  if (stored && (!is_date || type.kind == TypeKind::int32)) return *stored;
  if (is_date || temporal.second_digits() <= 3) return to_millis(temporal);
  return to_ticks(temporal.instant(), temporal.second_digits()).value_or(to_millis(temporal));
}

std::optional<Value> to_temporal(const Type& type, const Value& value, const ValueFormats& formats) {
  const Kind kind = kind_of(type.kind);
  if (value.is_temporal()) return as_temporal(kind, value);
  if (value.kind() != Kind::string && value.kind() != Kind::number) return std::nullopt;
  const std::string_view text = trim(value.text());
  const std::optional<std::int64_t> count = parse_integer(text);
  if (!count) return formats.parse(kind, text);
  // A pattern such as yyyyMMdd spells a number.
  if (formats.pattern(kind)) {
    if (const auto temporal = formats.parse(kind, text); temporal || value.kind() == Kind::string) return temporal;
  }
  return from_count(type, *count);
}

std::optional<Value> to_bytes(const Value& value, Arena& arena) {
  if (value.kind() == Kind::string || value.kind() == Kind::bytes) return Value::bytes(value.text());
  if (value.kind() != Kind::array) return std::nullopt;
  std::string bytes;
  for (const Value& element : value.elements()) {
    const std::optional<int> byte = element.kind() == Kind::number ? read<int>(element.text()) : std::nullopt;
    if (!byte || *byte < -128 || *byte > 255) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return Value::bytes(arena.keep(bytes));
}

std::optional<Value> to_string(const Value& value, const Coercion& coercion) {
  if (value.kind() == Kind::bytes && !is_valid_utf8(value.text())) return std::nullopt;
  if (value.has_text()) return Value::string(value.text());
  std::string buffer;
  return Value::string(coercion.arena.keep(to_text(value, coercion.formats, buffer)));
}

}  // namespace

Kind kind_of(TypeKind type) {
  using enum Kind;
  constexpr std::array kinds{string, boolean, number, number, number,    number, number, string, string, string,
                             bytes,  bytes,   date,   time,   timestamp, array,  object, object, null};
  return kinds.at(static_cast<std::size_t>(type));
}

std::optional<Value> to_scalar(const Type& type, const Value& value, const Coercion& coercion) {
  const Kind kind = kind_of(type.kind);
  const bool is_spelled = value.has_text() && value.kind() != Kind::bytes;
  switch (kind) {
    case Kind::boolean:
      for (const bool truth : {true, false}) {
        const Value result = Value::boolean(truth);
        if (is_spelled && equals_ignoring_case(trim(value.text()), result.text())) return result;
      }
      return std::nullopt;
    case Kind::number:
      if (value.is_temporal())
        return to_number(type, coercion.arena.integer(count_of(value, type)).text(), coercion.arena);
      if (coercion.is_textual && value.kind() == Kind::string && !coercion.formats.numbers.is_default()) {
        const std::optional<std::string> normal = coercion.formats.numbers.normalize(trim(value.text()));
        return normal ? to_number(type, coercion.arena.keep(*normal), coercion.arena) : std::nullopt;
      }
      return is_spelled ? to_number(type, trim(value.text()), coercion.arena) : std::nullopt;
    case Kind::string:
    case Kind::bytes: {
      const auto result = kind == Kind::bytes ? to_bytes(value, coercion.arena) : to_string(value, coercion);
      return result && is_of_scalar(type, *result) ? result : std::nullopt;
    }
    default: {
      const std::optional<Value> temporal = to_temporal(type, value, coercion.formats);
      if (!temporal) return std::nullopt;
      const bool keeps_unit = type.scale == 9 || type.scale == temporal->second_digits();
      return temporal->with_second_digits(keeps_unit ? type.scale : 3);
    }
  }
}

bool is_of_scalar(const Type& type, const Value& value) {
  const std::string_view text = value.text();
  const bool is_real = type.kind == TypeKind::float32 || type.kind == TypeKind::float64;
  if (value.kind() != kind_of(type.kind)) return is_real && value.kind() == Kind::string && is_non_finite(text);
  switch (type.kind) {
    case TypeKind::int32:
    case TypeKind::int64:
      return is_whole(type, text);
    case TypeKind::float32:
      return read<float>(text).has_value();
    case TypeKind::float64:
      return read<double>(text).has_value();
    case TypeKind::decimal: {
      const std::optional<DecimalNumber> numeral = DecimalNumber::parse(text);
      return numeral && fits_decimal(type, *numeral);
    }
    case TypeKind::enumeration:
      return std::ranges::find(type.symbols, text) != type.symbols.end();
    case TypeKind::uuid:
      return is_uuid(text);
    case TypeKind::fixed:
      return text.size() == type.size;
    default:
      return true;
  }
}

}  // namespace sluice::records
