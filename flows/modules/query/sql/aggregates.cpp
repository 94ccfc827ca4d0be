// The aggregate functions. Each is built from counts, sums, extremes or a sorted array of a group's values, so all work
// with DISTINCT, FILTER and OVER.

#include <algorithm>
#include <array>

#include <sluice/flows/modules/query/sql/translator.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

using enum records::TypeKind;

constexpr std::size_t max_sort_keys = 100;

enum class Family : std::uint8_t { plain, ordered, statistic };

struct Signature {
  std::string_view name;
  Family family;
  std::size_t least = 1;
  std::size_t most = least;
};

constexpr auto signatures = std::to_array<Signature>({
    {"ANY_VALUE", Family::plain},
    {"APPROX_COUNT_DISTINCT", Family::plain},
    {"AVG", Family::plain},
    {"COLLECT", Family::ordered},
    {"CORR", Family::statistic, 2},
    {"COUNT", Family::plain},
    {"COVAR_POP", Family::statistic, 2},
    {"COVAR_SAMP", Family::statistic, 2},
    {"EVERY", Family::plain},
    {"LISTAGG", Family::ordered, 1, 2},
    {"MAX", Family::plain},
    {"MEDIAN", Family::ordered},
    {"MIN", Family::plain},
    {"MODE", Family::ordered},
    {"PERCENTILE_CONT", Family::ordered},
    {"PERCENTILE_DISC", Family::ordered},
    {"REGR_COUNT", Family::statistic, 2},
    {"REGR_SXX", Family::statistic, 2},
    {"REGR_SYY", Family::statistic, 2},
    {"SOME", Family::plain},
    {"STDDEV", Family::statistic},
    {"STDDEV_POP", Family::statistic},
    {"STDDEV_SAMP", Family::statistic},
    {"SUM", Family::plain},
    {"VARIANCE", Family::statistic},
    {"VAR_POP", Family::statistic},
    {"VAR_SAMP", Family::statistic},
});

}  // namespace

/// The parser is just within the call's parentheses.
bool Translator::is_at_windowed_call() const {
  std::size_t ahead = tokens_.after_parenthesis(0);
  if (tokens_.is_at("WITHIN", ahead) && tokens_.is_at("(", ahead + 2)) ahead = tokens_.after_parenthesis(ahead + 3);
  if (tokens_.is_at("FILTER", ahead) && tokens_.is_at("(", ahead + 1)) ahead = tokens_.after_parenthesis(ahead + 2);
  return tokens_.is_at("OVER", ahead);
}

std::optional<Term> Translator::aggregate_call(const std::string& name) {
  const auto* const signature = std::ranges::find(signatures, name, &Signature::name);
  if (signature == signatures.end()) return std::nullopt;
  Level& level = levels_.back();
  const bool is_windowed = is_at_windowed_call();
  if (!is_windowed && !std::exchange(level.reads_groups, false)) {
    throw Error("{} cannot be in WHERE, ON, GROUP BY or another aggregate", name);
  }
  const bool is_distinct = !tokens_.accept("ALL") && tokens_.accept("DISTINCT");
  Terms arguments = name == "COUNT" && tokens_.accept("*") ? Terms{literal(records::Value::boolean(true))} : list();
  tokens_.expect(")");
  if (arguments.size() < signature->least || arguments.size() > signature->most) {
    throw Error("{} cannot take {} arguments", name, arguments.size());
  }
  for (Term& argument : arguments) argument = output(std::move(argument));
  const AggregateOptions options = aggregate_options(is_distinct || name == "APPROX_COUNT_DISTINCT");
  if (!options.order.empty() && signature->family != Family::ordered) throw Error("{} takes no WITHIN GROUP", name);

  Term result;
  if (signature->family == Family::plain) result = aggregate(name, arguments, options);
  if (signature->family == Family::ordered) result = ordered_aggregate(name, arguments, options);
  if (signature->family == Family::statistic) result = statistic(name, arguments, options);
  if (!is_windowed) level.reads_groups = true;
  return result;
}

Translator::AggregateOptions Translator::aggregate_options(bool is_distinct) {
  AggregateOptions options{is_distinct};
  if (tokens_.is_at("GROUP", 1) && tokens_.accept("WITHIN")) {
    tokens_.take();
    tokens_.expect("(");
    if (!tokens_.is_at("ORDER")) tokens_.fail("ORDER BY");
    options.order = sort_keys({});
    if (options.order.size() > max_sort_keys) throw Error("WITHIN GROUP has more than {} keys", max_sort_keys);
    tokens_.expect(")");
  }
  if (tokens_.is_at("(", 1) && tokens_.accept("FILTER")) {
    tokens_.expect("(");
    tokens_.expect("WHERE");
    options.filter = output(condition());
    tokens_.expect(")");
  }
  if (tokens_.is_at("OVER")) options.window = window();
  return options;
}

Term Translator::reduce(Merge merge, const Term& argument, const AggregateOptions& options) {
  const Term value = options.filter ? chosen({*options.filter, argument}, argument.type) : argument;
  records::Type type = merge == Merge::count ? records::Type{int64} : value.type;
  if (options.window && options.is_distinct) throw Error("DISTINCT cannot be used with OVER here");
  std::string sql = aggregate_sql(merge, options.is_distinct, value, options.window ? &*options.window : nullptr);
  if (options.window) return make("{}", {{std::move(sql)}}, std::move(type));
  return add_aggregate({std::move(sql), merge, value, options.is_distinct}, std::move(type));
}

Term Translator::aggregate(const std::string& name, const Terms& arguments, const AggregateOptions& options) {
  const Term& argument = arguments.front();
  if (name == "COUNT" || name == "APPROX_COUNT_DISTINCT") return reduce(Merge::count, argument, options);
  if (name == "EVERY" || name == "SOME") {
    return reduce(name == "EVERY" ? Merge::min : Merge::max, as_condition(argument), options);
  }
  if (name == "SUM" || name == "AVG") {
    const Term number = numeric(argument);
    const Term total = reduce(Merge::sum, number, options);
    return name == "SUM" ? total : arithmetic("divide", total, reduce(Merge::count, number, options));
  }
  Term extreme = reduce(name == "MIN" ? Merge::min : Merge::max, argument, options);
  if (!argument.has_typed_strings() || !argument.is_number()) return extreme;
  return apply("plain_number", {extreme}, records::merge(number_type(argument, argument), argument.type));
}

/// Sorts by the values themselves if the one key is the argument. See `Collect` for the letters.
Term Translator::collect(const Term& argument, const AggregateOptions& options) {
  std::string letters = options.is_distinct ? "d" : "a";
  Terms operands{{}, options.filter ? chosen({*options.filter, argument}, argument.type) : argument};
  for (const SortKey& key : options.order) {
    letters += key.is_descending ? 'D' : 'A';
    letters += key.has_nulls_first ? 'F' : 'L';
    if (options.order.size() > 1 || key.term.sql != argument.sql) operands.push_back(key.term);
  }
  operands.front() = literal(records::Value::string(letters));
  const records::Type type{.kind = array, .items = {argument.type}};
  const std::string sql = make("s_collect(" + places(operands.size()) + ")", operands, {}).sql;
  return options.window ? make("{}", {{sql + options.window->sql}}, type) : add_aggregate({sql}, type);
}

Term Translator::ordered_aggregate(const std::string& name, const Terms& arguments, AggregateOptions options) {
  const Term& first = arguments.front();
  if (name == "COLLECT") return collect(first, options);
  const auto constant = [&](const Term& term) {
    if (!term.is_constant())
      throw Error("the {} of {} must be a constant", name == "LISTAGG" ? "separator" : "fraction", name);
    return term;
  };
  if (name == "LISTAGG") {
    const Term separator = arguments.size() > 1 ? constant(arguments.back()) : literal(records::Value::string(","));
    return apply("join", {collect(first, options), separator}, {string});
  }
  const bool takes_fraction = name.starts_with("PERCENTILE");
  if (options.order.size() != (takes_fraction ? 1 : 0)) {
    throw Error("{} takes {}", name, takes_fraction ? "WITHIN GROUP (ORDER BY ...) with one key" : "no WITHIN GROUP");
  }
  if (!takes_fraction) options.order = {{first}};
  Term& value = options.order.front().term;
  if (name == "MODE") return apply("mode", {collect(value, options)}, value.type);
  if (name == "PERCENTILE_DISC")
    return apply("percentile_disc", {collect(value, options), constant(first)}, value.type);
  value = numeric(value);
  const Term fraction = takes_fraction ? constant(first) : literal(records::Value::number("0.5"));
  return apply("percentile_cont", {collect(value, options), fraction}, real_type());
}

Term Translator::statistic(const std::string& name, const Terms& arguments, AggregateOptions options) {
  if (options.is_distinct && arguments.size() > 1) throw Error("{} takes no DISTINCT", name);
  const Term y = numeric(arguments.front());
  const Term x = numeric(arguments.back());
  if (arguments.size() > 1) {
    Terms tests{negated(is_null(arguments.front())), negated(is_null(arguments.back()))};
    if (options.filter) tests.insert(tests.begin(), *options.filter);
    options.filter = connected(tests, true);
  }
  Term count = reduce(Merge::count, x, options);
  if (name == "REGR_COUNT") return count;

  const auto sum_of_products = [&](const Term& one, const Term& other) {
    const Term product = arithmetic("multiply", one, other);
    if (!options.is_distinct) return reduce(Merge::sum, product, options);
    // The distinct values 2 and -2 have one square, which must count twice.
    const Term is_negative = comparison("lt", {one, whole(0)});
    const auto part = [&](const Term& test) {
      return function("COALESCE", {reduce(Merge::sum, chosen({test, product}, product.type), options), whole(0)});
    };
    return apply("add", {part(is_negative), part(negated(is_negative))}, product.type);
  };
  const auto covariance = [&](const Term& one, const Term& other, const Term& divisor) {
    const bool is_integer = x.is_integer() && y.is_integer() && name != "CORR";
    return apply(is_integer ? "integer_covariance" : "covariance",
                 {sum_of_products(one, other), reduce(Merge::sum, one, options), reduce(Merge::sum, other, options),
                  count, divisor},
                 is_integer ? records::Type{int64} : real_type());
  };
  if (name == "CORR") {
    return apply("correlation", {covariance(y, x, count), covariance(y, y, count), covariance(x, x, count)},
                 real_type());
  }
  if (name == "REGR_SXX") return covariance(x, x, whole(1));
  if (name == "REGR_SYY") return covariance(y, y, whole(1));
  Term variance = covariance(y, x, name.ends_with("_POP") ? count : apply("add", {count, whole(-1)}, {int64}));
  if (!name.starts_with("STDDEV")) return variance;
  const Term deviation = apply("deviation", {variance}, real_type());
  return variance.is_integer() ? apply("truncate", {deviation}, {int64}) : deviation;
}

}  // namespace sluice::query_module::sql
