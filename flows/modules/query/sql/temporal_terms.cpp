// Intervals, and the functions of dates and times.

#include <algorithm>
#include <array>

#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

using enum records::TypeKind;

constexpr std::int64_t day_millis = records::day_seconds * 1000;

struct Unit {
  std::string_view name;
  Interval interval;
  std::int64_t size;
  char separator = 0;  ///< before it in an interval's text, if it can follow a larger unit there

  std::string operation(std::string_view pattern) const {
    return fmt::format(fmt::runtime(pattern), interval == Interval::months ? "months" : "millis");
  }
};

/// Those that can follow one another are in that order.
constexpr auto units = std::to_array<Unit>({{"YEAR", Interval::months, 12},
                                            {"MONTH", Interval::months, 1, '-'},
                                            {"QUARTER", Interval::months, 3},
                                            {"WEEK", Interval::millis, 7 * day_millis},
                                            {"DAY", Interval::millis, day_millis},
                                            {"HOUR", Interval::millis, 3'600'000, ' '},
                                            {"MINUTE", Interval::millis, 60'000, ':'},
                                            {"SECOND", Interval::millis, 1000, ':'},
                                            {"MILLISECOND", Interval::millis, 1}});

struct Part {
  std::string_view name;
  std::string_view operation;
};

constexpr auto parts = std::to_array<Part>({{"YEAR", "year"},
                                            {"QUARTER", "quarter"},
                                            {"MONTH", "month"},
                                            {"WEEK", "week"},
                                            {"DAY", "day"},
                                            {"DAYOFMONTH", "day"},
                                            {"DOY", "day_of_year"},
                                            {"DAYOFYEAR", "day_of_year"},
                                            {"DOW", "weekday"},
                                            {"DAYOFWEEK", "weekday"},
                                            {"HOUR", "hour"},
                                            {"MINUTE", "minute"},
                                            {"SECOND", "second"},
                                            {"EPOCH", "epoch"}});

/// Also takes `DAYS`, and ODBC's `SQL_TSI_DAY`.
const Unit* find_unit(std::string_view name) {
  if (equals_ignoring_case(name.substr(0, 8), "SQL_TSI_")) name.remove_prefix(8);
  if (name.ends_with('S') || name.ends_with('s')) name.remove_suffix(1);
  const auto* const found =
      std::ranges::find_if(units, [&](const Unit& it) { return equals_ignoring_case(it.name, name); });
  return found != units.end() ? found : nullptr;
}

const Unit& take_unit(Tokens& tokens) {
  const Unit* const unit = tokens.peek().kind == Token::Kind::word ? find_unit(tokens.peek().text) : nullptr;
  if (unit == nullptr) tokens.fail("a unit such as DAY");
  tokens.take();
  return *unit;
}

/// With a precision, as in `DAY(3)`, which sets no limit here.
const Unit& take_interval_unit(Tokens& tokens) {
  const Unit& unit = take_unit(tokens);
  if (tokens.accept("(")) {
    tokens.count();
    if (tokens.accept(",")) tokens.count();
    tokens.expect(")");
  }
  return unit;
}

/// The milliseconds or months in a text such as `1 02:30`. Later fields may be left out.
Number amount_of(std::string_view whole_text, const Unit& first, const Unit& last) {
  std::string_view text = trim(whole_text);
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  Number amount;
  for (const Unit* unit = &first;; ++unit) {
    const std::size_t end = unit == &last ? std::string_view::npos : text.find(std::next(unit)->separator);
    const std::string_view field = text.substr(0, end);
    const std::optional<records::DecimalNumber> number = records::DecimalNumber::parse(field);
    if (!number ||
        field.find_first_not_of(unit->name == "SECOND" ? "0123456789." : "0123456789") != std::string_view::npos) {
      throw Error("{} is not an interval of {}{}", quote(whole_text), first.name,
                  &first == &last ? "" : fmt::format(" TO {}", last.name));
    }
    amount = amount + Number::parse(number->plain()) * Number(unit->size);
    if (end == std::string_view::npos)
      return (is_negative ? -amount : amount).rounded(0, Number::Rounding::towards_zero);
    text.remove_prefix(end + 1);
  }
}

/// Text is taken for a timestamp.
records::Type temporal_type(const Term& term) { return term.is_temporal() ? term.type : records::Type{timestamp}; }

}  // namespace

bool Translator::is_at_interval() const {
  if (!tokens_.is_at("INTERVAL")) return false;
  std::size_t ahead = tokens_.is_at("-", 1) || tokens_.is_at("+", 1) ? 2 : 1;
  ahead = tokens_.is_at("(", ahead) ? tokens_.after_parenthesis(ahead + 1) : ahead + 1;
  const bool is_text = tokens_.peek(1).kind == Token::Kind::string;
  return is_text || (!tokens_.is_at("AS", 1) && find_unit(tokens_.peek(ahead).text) != nullptr);
}

Term Translator::interval() {
  tokens_.expect("INTERVAL");
  const bool is_negative = !tokens_.accept("+") && tokens_.accept("-");
  const Token& text = tokens_.peek();
  Term amount = primary();
  const Unit& first = take_interval_unit(tokens_);
  if (text.kind == Token::Kind::string) {
    const Unit& last = tokens_.accept("TO") ? take_interval_unit(tokens_) : first;
    if (&last < &first ||
        !std::all_of(std::next(&first), std::next(&last), [](const Unit& it) { return it.separator != 0; })) {
      throw Error("there is no interval of {} TO {}", first.name, last.name);
    }
    records::Arena arena;
    amount = literal(amount_of(text.text, first, last).value(arena));
  } else {
    amount = arithmetic("multiply", amount, whole(first.size));
  }
  if (is_negative) amount = apply("negate", {amount}, amount.type);
  amount.interval = first.interval;
  return amount;
}

/// Reads the unit in `(paid - sent) DAY`, if there is one. After a difference of numbers such a word is an alias.
Term Translator::as_interval(Term parenthesized) {
  const bool is_at_unit = tokens_.is_at_any({"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"});
  if (!is_at_unit || !parenthesized.subtracted || std::ranges::any_of(*parenthesized.subtracted, &Term::is_number)) {
    return parenthesized;
  }
  const Unit& unit = take_interval_unit(tokens_);
  if (tokens_.accept("TO")) take_interval_unit(tokens_);
  const Terms& sides = *parenthesized.subtracted;
  Term difference = apply(unit.operation("{}_between"), {sides.back(), sides.front()}, {int64});
  difference.interval = unit.interval;
  return difference;
}

/// The sum of two terms of which one or both are intervals.
Term Translator::shifted(const Term& one, const Term& other) {
  if (other.interval == Interval::none) return shifted(other, one);
  if (one.interval == Interval::none) {
    const Term start = one.is_temporal() ? one : apply("timestamp", {one}, {timestamp});
    return apply(other.interval == Interval::months ? "add_months" : "add_millis", {start, other}, start.type);
  }
  if (one.interval != other.interval) throw Error("an interval of months cannot be added to one of days or less");
  Term sum = apply("add", {one, other}, number_type(one, other));
  sum.interval = one.interval;
  return sum;
}

Term Translator::rounded_to_unit(const Term& temporal, bool rounds_up) {
  const Unit& unit = take_unit(tokens_);
  return apply(unit.operation(rounds_up ? "ceil_{}" : "floor_{}"), {temporal, whole(unit.size)},
               temporal_type(temporal));
}

std::optional<Term> Translator::temporal_call(const std::string& name) {
  if (name == "LAST_DAY") return apply("last_day", {expression()}, {date});
  if (name == "TIMESTAMPADD" || name == "TIMESTAMPDIFF") {
    const Unit& unit = take_unit(tokens_);
    tokens_.expect(",");
    const Term first = expression();
    tokens_.expect(",");
    Term second = expression();
    if (name == "TIMESTAMPDIFF") {
      return arithmetic("divide", apply(unit.operation("{}_between"), {first, second}, {int64}), whole(unit.size));
    }
    const bool is_within_day = unit.interval == Interval::millis && unit.size < day_millis;
    if (is_within_day && second.is(date)) second = apply("timestamp", {second}, {timestamp});
    Term amount = arithmetic("multiply", first, whole(unit.size));
    amount.interval = unit.interval;
    return shifted(second, amount);
  }
  const std::string part_name = name == "EXTRACT" ? tokens_.take_capitals() : name;
  const auto* const part = std::ranges::find(parts, part_name, &Part::name);
  if (name == "EXTRACT") {
    if (part == parts.end()) throw Error("cannot extract {}; {}", part_name, suggest(part_name, names_of(parts)));
    tokens_.expect("FROM");
  }
  return part != parts.end() ? std::optional(apply(part->operation, {expression()}, {int64})) : std::nullopt;
}

}  // namespace sluice::query_module::sql
