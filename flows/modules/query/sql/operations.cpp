#include <algorithm>
#include <array>
#include <cmath>

#include <sluice/flows/base/compile_cache.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/characters.hpp>
#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/operations.hpp>
#include <sluice/flows/records/cell_syntax.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/path/record_path.hpp>

namespace sluice::records::sql {
namespace {

using Rounding = Number::Rounding;
using In = const Operands&;

/// A number further from 1 than this many digits is spelled with an exponent.
constexpr std::int64_t max_plain_digits = 40;

Value as_text(const Value& value, Arena& arena) {
  static const ValueFormats seconds{DatePattern("yyyy-MM-dd"), DatePattern("HH:mm:ss"),
                                    DatePattern("yyyy-MM-dd HH:mm:ss")};
  if (value.kind() <= Kind::string) return Value::string(value.text());
  std::string buffer;
  std::string text(to_text(value, seconds, buffer));
  if (const std::int32_t nanos = value.instant().nanos; nanos != 0) {
    text += nanos % 1'000'000 == 0 ? fmt::format(".{:03}", nanos / 1'000'000) : fmt::format(".{:09}", nanos);
  }
  return Value::string(arena.keep(text));
}

[[noreturn]] void refuse(const Value& value, std::string_view wanted) {
  Arena arena;
  throw Error("{} is not {}", quote(as_text(value, arena).text()), wanted);
}

Value as_boolean(const Value& value) {
  if (value.kind() == Kind::boolean) return value;
  const bool is_true = equals_ignoring_case(trim(value.text()), "true");
  if (!is_true && !equals_ignoring_case(trim(value.text()), "false")) refuse(value, "a boolean");
  return Value::boolean(is_true);
}

/// Text is ISO 8601, or has the reader's pattern. Digits are milliseconds only in a number: 20240105 may be a day.
Value as_moment_of(Kind kind, const Value& value, const ValueFormats& formats) {
  if (value.is_temporal()) return as_temporal(kind, value);
  const std::string_view text = trim(value.text());
  for (const Kind written : {kind, Kind::timestamp, kind == Kind::time ? kind : Kind::date}) {
    std::optional<Value> moment;
    if (formats.pattern(written)) moment = formats.parse(written, text);
    if (!moment && (value.kind() == Kind::number || !parse_integer(text))) moment = ValueFormats().parse(written, text);
    if (moment) return as_temporal(kind, *moment);
  }
  refuse(value, kind == Kind::time ? "a time" : "a date or a timestamp");
}

/// Strings compare as text, unless one is compared as a number or a boolean and the other spells such a value too.
int compare_strings(const Value& one, const Value& other) {
  const Kind kind = std::min(one.compared_as(), other.compared_as());
  const auto spells_it = [&](const Value& value) {
    if (value.compared_as() == kind) return true;
    const CellSyntax spelling = syntax_of(value.text());
    return spelling != CellSyntax::other && (spelling == CellSyntax::boolean) == (kind == Kind::boolean);
  };
  if (kind >= Kind::string || !spells_it(one) || !spells_it(other)) return one.text().compare(other.text());
  return compare_as_typed(one.with_compared_as(kind), other.with_compared_as(kind));
}

int compare(const Value& one, const Value& other, In in) {
  const auto either = [&](Kind kind) { return one.kind() == kind || other.kind() == kind; };
  if (one.is_container() || other.is_container()) throw Error("an array, a map or a record cannot be compared");
  if (one.is_temporal() || other.is_temporal()) {
    const Kind kind = either(Kind::time) ? Kind::time : Kind::timestamp;
    const Instant a = as_moment_of(kind, one, in.formats).instant();
    const Instant b = as_moment_of(kind, other, in.formats).instant();
    return static_cast<int>(a > b) - static_cast<int>(a < b);
  }
  if (either(Kind::boolean)) return as_boolean(one).text().compare(as_boolean(other).text());
  if (either(Kind::number)) return compare_numbers(as_number(one, in.arena).text(), as_number(other, in.arena).text());
  return either(Kind::bytes) ? one.text().compare(other.text()) : compare_strings(one, other);
}

/// A string that is compared as a number becomes one, if its text survives that.
Value plain_number(In in) {
  const std::string_view text = in[0].text();
  const bool survives = in[0].compared_as() == Kind::number && PlainNumber::parse(text) && text != "-0" &&
                        (text.find('.') != std::string_view::npos || parse_integer(text));
  return survives ? Value::number(text) : in[0];
}

/// Text, which for a boolean is still equal to its other spellings.
Value label(In in) {
  const Value text = as_text(in[0], in.arena);
  return in[0].compared_as() == Kind::boolean ? text.with_compared_as(Kind::boolean) : text;
}

int order(In in) { return compare(in[0], in[1], in); }

Value among(In in) {
  if (in[0].is_null()) return {};
  Value result = Value::boolean(false);
  for (const Value& item : in.values.subspan(1)) {
    if (item.is_null()) {
      result = {};
    } else if (compare(in[0], item, in) == 0) {
      return Value::boolean(true);
    }
  }
  return result;
}

Value same(In in) {
  return Value::boolean(in[0].is_null() || in[1].is_null() ? in[0].kind() == in[1].kind() : order(in) == 0);
}

Number number(In in, std::size_t index) { return Number::parse(as_number(in[index], in.arena).text()); }
double real(In in, std::size_t index) { return number(in, index).real(); }
Value of_real(In in, double result) { return Number::of_real(result).value(in.arena); }

std::int64_t whole(In in, std::size_t index) {
  const std::optional<std::int64_t> result = parse_integer(as_number(in[index], in.arena).text());
  if (!result) refuse(in[index], "a whole number");
  return *result;
}

Value add(In in) {
  Number sum;
  for (std::size_t index = 0; index < in.values.size(); ++index) sum = sum + number(in, index);
  return sum.value(in.arena);
}

template <Rounding rounding>
Value round(In in) {
  return number(in, 0).rounded(in.values.size() > 1 ? whole(in, 1) : 0, rounding).value(in.arena);
}

/// The second operand is how many bits it has.
Value to_integer(In in) {
  const Value result = number(in, 0).rounded(0, Rounding::towards_zero).value(in.arena);
  const std::optional<std::int64_t> integer = parse_integer(result.text());
  const std::int64_t bits = whole(in, 1);
  if (!integer || (*integer < 0 ? ~*integer : *integer) >> (bits - 1) != 0) {
    refuse(in[0], fmt::format("within the range of {} bits", bits));
  }
  return result;
}

Value to_decimal(In in) {
  const Value result = number(in, 0).rounded(whole(in, 2), Rounding::towards_zero).value(in.arena);
  if (DecimalNumber::parse(result.text()).value_or(DecimalNumber()).whole_digits() > whole(in, 1) - whole(in, 2)) {
    refuse(in[0], fmt::format("within the range of a DECIMAL({},{})", in[1].text(), in[2].text()));
  }
  return result;
}

template <auto change>
Value change_case(In in) {
  expression::Scratch scratch;
  return Value::string(in.arena.keep(change(as_text(in[0], in.arena).text(), scratch).text()));
}

Value substring(In in) {
  std::string_view rest = as_text(in[0], in.arena).text();
  const auto pass = [&](std::int64_t count) {
    for (; count > 0 && !rest.empty(); --count) rest.remove_prefix(expression::first_character(rest).size());
  };
  const std::int64_t first = std::max<std::int64_t>(whole(in, 1), INT32_MIN);
  pass(first - 1);
  if (in.values.size() < 3) return Value::string(rest);
  const std::string_view tail = rest;
  if (whole(in, 2) < 0) refuse(in[2], "a length");
  pass(whole(in, 2) + std::min<std::int64_t>(first - 1, 0));
  return Value::string(tail.substr(0, tail.size() - rest.size()));
}

/// The second operand is a pattern that gives a number.
Value extract(In in) {
  static const CompileCache<DatePattern> patterns;
  const bool is_time = in[0].kind() == Kind::time;
  const Value moment = is_time ? in[0] : as_moment_of(Kind::timestamp, in[0], in.formats);
  const std::string text =
      patterns.get(in[1].text()).format(moment.instant(), is_time ? TimeZone() : TimeZone::local());
  return as_number(Value::string(in.arena.keep(text)), in.arena);
}

Value item(In in) {
  if (in[0].kind() == Kind::object) {
    const Value* const found = in[0].find(in[1].text());
    return found != nullptr ? *found : Value();
  }
  if (in[0].kind() != Kind::array) refuse(in[0], "an array, a map or a record");
  const std::int64_t place = whole(in, 1);
  return place >= 1 && place <= std::ssize(in[0].elements()) ? in[0].elements()[place - 1] : Value();
}

Value cardinality(In in) {
  if (!in[0].is_container()) refuse(in[0], "an array or a map");
  return in.arena.integer(std::ssize(in[0].elements()) + std::ssize(in[0].members()));
}

/// The type of the only field of an Avro schema.
struct SubjectType {
  explicit SubjectType(std::string_view avro_text) : schema(parse_avro_schema(avro_text)) {}

  /// That of the value, or of its elements.
  const Type* of_records_in(const Value& subject) const {
    const Type* const type = option_for(schema->fields().front().type, subject);
    return type != nullptr && type->kind == TypeKind::array ? &type->items.front() : type;
  }

  SchemaPtr schema;
};

/// Each element of an array is a record of its own. Several values that are found make an array. A third operand gives
/// the SubjectType.
Value follow_path(In in) {
  static const CompileCache<RecordPath> paths;
  const RecordPath path = paths.get(in[1].text());
  Value subject = in[0];
  static const CompileCache<SubjectType> types;
  const std::optional<SubjectType> stated =
      in.values.size() > 2 ? std::optional(types.get(in[2].text())) : std::nullopt;
  const Type* const type = stated ? stated->of_records_in(subject) : nullptr;
  std::vector<Value> found;
  for (Value& record : subject.kind() == Kind::array ? subject.elements() : std::span(&subject, 1)) {
    if (record.is_null()) continue;
    if (record.kind() != Kind::object) refuse(record, "a record");
    for (const Match* match : path.find(PathSubject(record, type, in.arena))) {
      if (!match->value.is_null()) found.push_back(match->value);
    }
  }
  if (found.size() < 2) return found.empty() ? Value() : found.front();
  const std::span<Value> elements = in.arena.make<Value>(found.size());
  std::ranges::copy(found, elements.begin());
  return Value::array(elements);
}

constexpr auto all = std::to_array<Operation>({
    {"eq", [](In in) { return Value::boolean(order(in) == 0); }},
    {"ne", [](In in) { return Value::boolean(order(in) != 0); }},
    {"lt", [](In in) { return Value::boolean(order(in) < 0); }},
    {"le", [](In in) { return Value::boolean(order(in) <= 0); }},
    {"gt", [](In in) { return Value::boolean(order(in) > 0); }},
    {"ge", [](In in) { return Value::boolean(order(in) >= 0); }},
    {"among", among, true},
    {"same", same, true},
    {"add", add},
    {"negate", [](In in) { return (-number(in, 0)).value(in.arena); }},
    {"multiply", [](In in) { return (number(in, 0) * number(in, 1)).value(in.arena); }},
    {"divide", [](In in) { return (number(in, 0) / number(in, 1)).value(in.arena); }},
    {"quotient", [](In in) { return number(in, 0).quotient(number(in, 1)).value(in.arena); }},
    {"mod", [](In in) { return (number(in, 0) % number(in, 1)).value(in.arena); }},
    {"abs", [](In in) { return (real(in, 0) < 0 ? -number(in, 0) : number(in, 0)).value(in.arena); }},
    {"round", round<Rounding::half_up>},
    {"truncate", round<Rounding::towards_zero>},
    {"floor", round<Rounding::floor>},
    {"ceil", round<Rounding::ceiling>},
    {"power", [](In in) { return of_real(in, std::pow(real(in, 0), real(in, 1))); }},
    {"sqrt", [](In in) { return of_real(in, std::sqrt(real(in, 0))); }},
    {"exp", [](In in) { return of_real(in, std::exp(real(in, 0))); }},
    {"ln", [](In in) { return of_real(in, std::log(real(in, 0))); }},
    {"log10", [](In in) { return of_real(in, std::log10(real(in, 0))); }},
    {"number", [](In in) { return as_number(in[0], in.arena); }},
    {"plain_number", plain_number},
    {"label", label},
    {"integer", to_integer},
    {"decimal", to_decimal},
    {"double", [](In in) { return of_real(in, real(in, 0)); }},
    {"boolean", [](In in) { return as_boolean(in[0]); }},
    {"text", [](In in) { return as_text(in[0], in.arena); }},
    {"date", [](In in) { return as_moment_of(Kind::date, in[0], in.formats); }},
    {"time", [](In in) { return as_moment_of(Kind::time, in[0], in.formats); }},
    {"timestamp", [](In in) { return as_moment_of(Kind::timestamp, in[0], in.formats); }},
    {"upper", change_case<expression::upper_case>},
    {"lower", change_case<expression::lower_case>},
    {"substring", substring},
    {"extract", extract},
    {"item", item},
    {"path", follow_path},
    {"cardinality", cardinality},
});

}  // namespace

std::span<const Operation> operations() { return all; }

Value as_number(const Value& value, Arena& arena) {
  if (value.kind() == Kind::number) return value;
  if (value.kind() != Kind::string) refuse(value, "a number");
  if (PlainNumber::parse(value.text())) return Value::number(value.text());
  std::string buffer;
  const std::optional<DecimalNumber> numeral = DecimalNumber::parse(
      value.compared_as() == Kind::number ? with_decimal_point(value.text(), buffer) : trim(value.text()));
  if (!numeral) refuse(value, "a number");
  return Value::number(
      arena.keep(std::abs(numeral->point) < max_plain_digits ? numeral->plain() : numeral->scientific()));
}

}  // namespace sluice::records::sql
