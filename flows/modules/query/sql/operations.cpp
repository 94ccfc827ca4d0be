#include <algorithm>
#include <array>
#include <cmath>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/operations.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

using Rounding = Number::Rounding;
using In = const Operands&;

/// A number further from 1 than this many digits is spelled with an exponent.
constexpr std::int64_t max_plain_digits = 40;

records::Value as_text(const records::Value& value, records::Arena& arena) {
  static const records::ValueFormats seconds{time::DatePattern("yyyy-MM-dd"), time::DatePattern("HH:mm:ss"),
                                             time::DatePattern("yyyy-MM-dd HH:mm:ss")};
  if (value.kind() <= records::Kind::string) return records::Value::string(value.text());
  std::string buffer;
  std::string text(records::to_text(value, seconds, buffer));
  if (const std::int32_t nanos = value.instant().nanos; nanos != 0) {
    text += nanos % 1'000'000 == 0 ? fmt::format(".{:03}", nanos / 1'000'000) : fmt::format(".{:09}", nanos);
  }
  return records::Value::string(arena.keep(text));
}

[[noreturn]] void refuse(const records::Value& value, std::string_view wanted) {
  records::Arena arena;
  throw Error("{} is not {}", quote(as_text(value, arena).text()), wanted);
}

records::Value as_boolean(const records::Value& value) {
  if (value.kind() == records::Kind::boolean) return value;
  const bool is_true = equals_ignoring_case(trim(value.text()), "true");
  if (!is_true && !equals_ignoring_case(trim(value.text()), "false")) refuse(value, "a boolean");
  return records::Value::boolean(is_true);
}

/// Text is ISO 8601, or has the reader's pattern. Digits are milliseconds only in a number: 20240105 may be a day.
records::Value as_temporal_of(records::Kind kind, const records::Value& value, const records::ValueFormats& formats) {
  if (value.is_temporal()) return records::as_temporal(kind, value);
  const std::string_view text = trim(value.text());
  for (const records::Kind written :
       {kind, records::Kind::timestamp, kind == records::Kind::time ? kind : records::Kind::date}) {
    std::optional<records::Value> temporal;
    if (formats.pattern(written)) temporal = formats.parse(written, text);
    if (!temporal && (value.kind() == records::Kind::number || !parse_integer(text)))
      temporal = records::ValueFormats().parse(written, text);
    if (temporal) return records::as_temporal(kind, *temporal);
  }
  refuse(value, kind == records::Kind::time ? "a time" : "a date or a timestamp");
}

/// Strings compare as text, unless one is compared as a number or a boolean and the other spells such a value too.
int compare_strings(const records::Value& one, const records::Value& other) {
  const records::Kind kind = std::min(one.compared_as(), other.compared_as());
  const auto spells_it = [&](const records::Value& value) {
    if (value.compared_as() == kind) return true;
    const records::CellSyntax spelling = records::syntax_of(value.text());
    return spelling != records::CellSyntax::other &&
           (spelling == records::CellSyntax::boolean) == (kind == records::Kind::boolean);
  };
  if (kind >= records::Kind::string || !spells_it(one) || !spells_it(other)) return one.text().compare(other.text());
  return compare_as_typed(one.with_compared_as(kind), other.with_compared_as(kind));
}

int compare(const records::Value& one, const records::Value& other, In in) {
  const auto either = [&](records::Kind kind) { return one.kind() == kind || other.kind() == kind; };
  if (one.is_container() || other.is_container()) throw Error("an array, a map or a record cannot be compared");
  if (one.is_temporal() || other.is_temporal()) {
    const records::Kind kind = either(records::Kind::time) ? records::Kind::time : records::Kind::timestamp;
    const time::Instant a = as_temporal_of(kind, one, in.formats).instant();
    const time::Instant b = as_temporal_of(kind, other, in.formats).instant();
    return static_cast<int>(a > b) - static_cast<int>(a < b);
  }
  if (either(records::Kind::boolean)) return as_boolean(one).text().compare(as_boolean(other).text());
  if (either(records::Kind::number))
    return compare_numbers(as_number(one, in.arena).text(), as_number(other, in.arena).text());
  return either(records::Kind::bytes) ? one.text().compare(other.text()) : compare_strings(one, other);
}

/// A string that is compared as a number becomes one, if its text survives that.
records::Value plain_number(In in) {
  const std::string_view text = in[0].text();
  const bool survives = in[0].compared_as() == records::Kind::number && records::PlainNumber::parse(text) &&
                        text != "-0" && (text.find('.') != std::string_view::npos || parse_integer(text));
  return survives ? records::Value::number(text) : in[0];
}

/// Converts to text. A boolean's text still equals its other spellings.
records::Value label(In in) {
  const records::Value text = as_text(in[0], in.arena);
  return in[0].compared_as() == records::Kind::boolean ? text.with_compared_as(records::Kind::boolean) : text;
}

int order(In in) { return compare(in[0], in[1], in); }

records::Value among(In in) {
  if (in[0].is_null()) return {};
  records::Value result = records::Value::boolean(false);
  for (const records::Value& item : in.values.subspan(1)) {
    if (item.is_null()) {
      result = {};
    } else if (compare(in[0], item, in) == 0) {
      return records::Value::boolean(true);
    }
  }
  return result;
}

records::Value same(In in) {
  return records::Value::boolean(in[0].is_null() || in[1].is_null() ? in[0].kind() == in[1].kind() : order(in) == 0);
}

Number number(In in, std::size_t index) { return Number::parse(as_number(in[index], in.arena).text()); }
double real(In in, std::size_t index) { return number(in, index).real(); }
records::Value of_real(In in, double result) { return Number::of_real(result).value(in.arena); }

std::int64_t whole(In in, std::size_t index) {
  const std::optional<std::int64_t> result = parse_integer(as_number(in[index], in.arena).text());
  if (!result) refuse(in[index], "a whole number");
  return *result;
}

records::Value add(In in) {
  Number sum;
  for (std::size_t index = 0; index < in.values.size(); ++index) sum = sum + number(in, index);
  return sum.value(in.arena);
}

template <Rounding rounding>
records::Value round(In in) {
  return number(in, 0).rounded(in.values.size() > 1 ? whole(in, 1) : 0, rounding).value(in.arena);
}

/// The second operand is how many bits it has.
records::Value to_integer(In in) {
  const records::Value result = number(in, 0).rounded(0, Rounding::towards_zero).value(in.arena);
  const std::optional<std::int64_t> integer = parse_integer(result.text());
  const std::int64_t bits = whole(in, 1);
  if (!integer || (*integer < 0 ? ~*integer : *integer) >> (bits - 1) != 0) {
    refuse(in[0], fmt::format("within the range of {} bits", bits));
  }
  return result;
}

records::Value to_decimal(In in) {
  const records::Value result = number(in, 0).rounded(whole(in, 2), Rounding::towards_zero).value(in.arena);
  if (records::DecimalNumber::parse(result.text()).value_or(records::DecimalNumber()).whole_digits() >
      whole(in, 1) - whole(in, 2)) {
    refuse(in[0], fmt::format("within the range of a DECIMAL({},{})", in[1].text(), in[2].text()));
  }
  return result;
}

template <auto change>
records::Value change_case(In in) {
  expression::Scratch scratch;
  return records::Value::string(in.arena.keep(change(as_text(in[0], in.arena).text(), scratch).text()));
}

records::Value substring(In in) {
  std::string_view rest = as_text(in[0], in.arena).text();
  const auto pass = [&](std::int64_t count) {
    for (; count > 0 && !rest.empty(); --count) rest.remove_prefix(first_character(rest).size());
  };
  const std::int64_t first = std::max<std::int64_t>(whole(in, 1), INT32_MIN);
  pass(first - 1);
  if (in.values.size() < 3) return records::Value::string(rest);
  const std::string_view tail = rest;
  if (whole(in, 2) < 0) refuse(in[2], "a length");
  pass(whole(in, 2) + std::min<std::int64_t>(first - 1, 0));
  return records::Value::string(tail.substr(0, tail.size() - rest.size()));
}

/// The second operand is a pattern that gives a number.
records::Value extract(In in) {
  static const CompileCache<time::DatePattern> patterns;
  const bool is_time = in[0].kind() == records::Kind::time;
  const records::Value temporal = is_time ? in[0] : as_temporal_of(records::Kind::timestamp, in[0], in.formats);
  const std::string text =
      patterns.get(in[1].text()).format(temporal.instant(), is_time ? time::TimeZone() : time::TimeZone::local());
  return as_number(records::Value::string(in.arena.keep(text)), in.arena);
}

records::Value item(In in) {
  if (in[0].kind() == records::Kind::object) {
    const records::Value* const found = in[0].find(in[1].text());
    return found != nullptr ? *found : records::Value();
  }
  if (in[0].kind() != records::Kind::array) refuse(in[0], "an array, a map or a record");
  const std::int64_t place = whole(in, 1);
  return place >= 1 && place <= std::ssize(in[0].elements()) ? in[0].elements()[place - 1] : records::Value();
}

records::Value cardinality(In in) {
  if (!in[0].is_container()) refuse(in[0], "an array or a map");
  return in.arena.integer(std::ssize(in[0].elements()) + std::ssize(in[0].members()));
}

/// The type of the only field of an Avro schema.
struct SubjectType {
  explicit SubjectType(std::string_view avro_text) : schema(records::parse_avro_schema(avro_text)) {}

  /// The type of the value, or of its elements.
  const records::Type* of_records_in(const records::Value& subject) const {
    const records::Type* const type = records::option_for(schema->fields().front().type, subject);
    return type != nullptr && type->kind == records::TypeKind::array ? &type->items.front() : type;
  }

  records::SchemaPtr schema;
};

/// Each element of an array is a record of its own. Several values that are found make an array. A third operand gives
/// the SubjectType.
records::Value follow_path(In in) {
  static const CompileCache<records::RecordPath> paths;
  const records::RecordPath path = paths.get(in[1].text());
  records::Value subject = in[0];
  static const CompileCache<SubjectType> types;
  const std::optional<SubjectType> stated =
      in.values.size() > 2 ? std::optional(types.get(in[2].text())) : std::nullopt;
  const records::Type* const type = stated ? stated->of_records_in(subject) : nullptr;
  std::vector<records::Value> found;
  for (records::Value& record : subject.kind() == records::Kind::array ? subject.elements() : std::span(&subject, 1)) {
    if (record.is_null()) continue;
    if (record.kind() != records::Kind::object) refuse(record, "a record");
    for (const records::Match* match : path.find(records::PathSubject(record, type, in.arena))) {
      if (!match->value.is_null()) found.push_back(match->value);
    }
  }
  if (found.size() < 2) return found.empty() ? records::Value() : found.front();
  const std::span<records::Value> elements = in.arena.make<records::Value>(found.size());
  std::ranges::copy(found, elements.begin());
  return records::Value::array(elements);
}

constexpr auto all = std::to_array<Operation>({
    {"eq", [](In in) { return records::Value::boolean(order(in) == 0); }},
    {"ne", [](In in) { return records::Value::boolean(order(in) != 0); }},
    {"lt", [](In in) { return records::Value::boolean(order(in) < 0); }},
    {"le", [](In in) { return records::Value::boolean(order(in) <= 0); }},
    {"gt", [](In in) { return records::Value::boolean(order(in) > 0); }},
    {"ge", [](In in) { return records::Value::boolean(order(in) >= 0); }},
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
    {"date", [](In in) { return as_temporal_of(records::Kind::date, in[0], in.formats); }},
    {"time", [](In in) { return as_temporal_of(records::Kind::time, in[0], in.formats); }},
    {"timestamp", [](In in) { return as_temporal_of(records::Kind::timestamp, in[0], in.formats); }},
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

records::Value as_number(const records::Value& value, records::Arena& arena) {
  if (value.kind() == records::Kind::number) return value;
  if (value.kind() != records::Kind::string) refuse(value, "a number");
  if (records::PlainNumber::parse(value.text())) return records::Value::number(value.text());
  std::string buffer;
  const std::optional<records::DecimalNumber> numeral = records::DecimalNumber::parse(
      value.compared_as() == records::Kind::number ? records::with_decimal_point(value.text(), buffer)
                                                   : trim(value.text()));
  if (!numeral) refuse(value, "a number");
  return records::Value::number(
      arena.keep(std::abs(numeral->point) < max_plain_digits ? numeral->plain() : numeral->scientific()));
}

}  // namespace sluice::query_module::sql
