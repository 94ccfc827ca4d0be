#include <algorithm>
#include <array>
#include <cmath>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/operations.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

using Rounding = Number::Rounding;
using In = const Operands&;

/// A number further from 1 than this many digits is spelled with an exponent.
constexpr std::int64_t max_plain_digits = 40;

records::Value as_boolean(const records::Value& value) {
  if (value.kind() == records::Kind::boolean) return value;
  const bool is_true = equals_ignoring_case(trim(value.text()), "true");
  if (!is_true && !equals_ignoring_case(trim(value.text()), "false")) refuse(value, "a boolean");
  return records::Value::boolean(is_true);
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
  if (one.kind() == records::Kind::number && other.kind() == one.kind())
    return compare_numbers(one.text(), other.text());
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

double real(In in, std::size_t index) { return in.number(index).real(); }
records::Value of_real(In in, double result) { return Number::of_real(result).value(in.arena); }

records::Value add(In in) {
  Number sum;
  for (std::size_t index = 0; index < in.values.size(); ++index) sum = sum + in.number(index);
  return sum.value(in.arena);
}

template <Rounding rounding>
records::Value round(In in) {
  return in.number(0).rounded(in.values.size() > 1 ? in.whole(1) : 0, rounding).value(in.arena);
}

/// The second operand is how many bits it has.
records::Value to_integer(In in) {
  const records::Value result = in.number(0).rounded(0, Rounding::towards_zero).value(in.arena);
  const std::optional<std::int64_t> integer = parse_integer(result.text());
  const std::int64_t bits = in.whole(1);
  if (!integer || (*integer < 0 ? ~*integer : *integer) >> (bits - 1) != 0) {
    refuse(in[0], fmt::format("within the range of {} bits", bits));
  }
  return result;
}

records::Value to_decimal(In in) {
  const records::Value result = in.number(0).rounded(in.whole(2), Rounding::towards_zero).value(in.arena);
  if (records::DecimalNumber::parse(result.text()).value_or(records::DecimalNumber()).whole_digits() >
      in.whole(1) - in.whole(2)) {
    refuse(in[0], fmt::format("within the range of a DECIMAL({},{})", in[1].text(), in[2].text()));
  }
  return result;
}

records::Value item(In in) {
  if (in[0].kind() == records::Kind::object) {
    const records::Value* const found = in[0].find(in[1].text());
    return found != nullptr ? *found : records::Value();
  }
  if (in[0].kind() != records::Kind::array) refuse(in[0], "an array, a map or a record");
  const std::int64_t place = in.whole(1);
  return place >= 1 && place <= std::ssize(in[0].elements()) ? in[0].elements()[place - 1] : records::Value();
}

records::Value array(In in) {
  const std::span<records::Value> elements = in.arena.make<records::Value>(in.values.size());
  std::ranges::copy(in.values, elements.begin());
  return records::Value::array(elements);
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
  return array({found, in.arena, in.formats});
}

/// The same for all spellings of a number or a boolean. It may point into `buffer`.
std::string_view canonical_text(std::string_view text, std::string& buffer) {
  text = trim(text);
  if (text.empty()) return text;
  if (text.front() > '9') {
    if (text.size() > 5 || records::syntax_of(text) != records::CellSyntax::boolean) return text;
    return text.size() == 4 ? "true" : "false";
  }
  const std::optional<records::PlainNumber> plain = records::PlainNumber::parse(text);
  if (plain && std::ssize(text) < max_plain_digits) {
    if (plain->fraction_digits > 0) text = text.substr(0, text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
    return text == "-0" ? "0" : text;
  }
  const auto numeral = records::DecimalNumber::parse(records::with_decimal_point(text, buffer));
  if (!numeral) return text;
  if (numeral->digits.empty()) return "0";
  return buffer = std::abs(numeral->point) < max_plain_digits ? numeral->plain() : numeral->scientific();
}

constexpr auto own = std::to_array<Operation>({
    {"eq", [](In in) { return records::Value::boolean(order(in) == 0); }},
    {"ne", [](In in) { return records::Value::boolean(order(in) != 0); }},
    {"lt", [](In in) { return records::Value::boolean(order(in) < 0); }},
    {"le", [](In in) { return records::Value::boolean(order(in) <= 0); }},
    {"gt", [](In in) { return records::Value::boolean(order(in) > 0); }},
    {"ge", [](In in) { return records::Value::boolean(order(in) >= 0); }},
    {"not", [](In in) { return records::Value::boolean(!in[0].is_true()); }},
    {"is_null", [](In in) { return records::Value::boolean(in[0].is_null()); }, true},
    {"is_true", [](In in) { return records::Value::boolean(in[0].is_true()); }, true},
    {"among", among, true},
    {"same", same, true},
    {"add", add},
    {"negate", [](In in) { return (-in.number(0)).value(in.arena); }},
    {"multiply", [](In in) { return (in.number(0) * in.number(1)).value(in.arena); }},
    {"divide", [](In in) { return (in.number(0) / in.number(1)).value(in.arena); }},
    {"quotient", [](In in) { return in.number(0).quotient(in.number(1)).value(in.arena); }},
    {"mod", [](In in) { return (in.number(0) % in.number(1)).value(in.arena); }},
    {"abs", [](In in) { return (real(in, 0) < 0 ? -in.number(0) : in.number(0)).value(in.arena); }},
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
    {"array", array, true},
    {"item", item},
    {"path", follow_path},
    {"cardinality", cardinality},
});

}  // namespace

std::span<const Operation> operations() {
  static const std::vector<Operation> all = [] {
    std::vector<Operation> joined(own.begin(), own.end());
    for (const std::span<const Operation> part : {text_operations(), temporal_operations(), statistics_operations()}) {
      joined.insert(joined.end(), part.begin(), part.end());
    }
    return joined;
  }();
  return all;
}

const Operation& operation_named(std::string_view name) {
  const auto found = std::ranges::find(operations(), name, &Operation::name);
  SLUICE_ASSERT(found != operations().end());
  return *found;
}

Number Operands::number(std::size_t index) const { return Number::parse(as_number(values[index], arena).text()); }
std::string_view Operands::text(std::size_t index) const { return as_text(values[index], arena).text(); }

std::int64_t Operands::whole(std::size_t index) const {
  const std::optional<std::int64_t> result = parse_integer(as_number(values[index], arena).text());
  if (!result) refuse(values[index], "a whole number");
  return *result;
}

/// The last two digits of a key are only added, so that ids which follow one another share cache lines in an index.
std::uint32_t equality_hash(std::span<const records::Value> values) {
  constexpr std::uint64_t odd_factor = 0x9E3779B97F4A7C15;
  std::uint64_t hash = 0;
  std::uint32_t last_digits = 0;
  std::string buffer;
  for (const records::Value& value : values) {
    if (value.is_null()) return 0;
    hash += std::exchange(last_digits, 0);
    std::string_view text = canonical_text(value.text(), buffer);
    for (std::uint32_t weight = 1; weight <= 10 && !text.empty() && text.back() >= '0' && text.back() <= '9';
         weight *= 10) {
      last_digits += weight * static_cast<std::uint32_t>(text.back() - '0');
      text.remove_suffix(1);
    }
    hash ^= value.is_temporal() ? static_cast<std::uint64_t>(value.instant().millis())
                                : std::hash<std::string_view>()(text);
    hash *= odd_factor;
  }
  return std::max(static_cast<std::uint32_t>(hash >> 32U) + last_digits, 1U);
}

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

void refuse(const records::Value& value, std::string_view wanted) {
  records::Arena arena;
  throw Error("{} is not {}", quote(as_text(value, arena).text()), wanted);
}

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
