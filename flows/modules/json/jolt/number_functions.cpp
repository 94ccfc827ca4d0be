#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <sluice/flows/modules/json/jolt/formula.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module::jolt {
namespace {

using Result = std::optional<json::Value>;

/// A number as it is, or the one that a string spells.
Result as_number(const json::Value& value) {
  if (value.is_number()) return value;
  if (!value.is_string()) return std::nullopt;
  if (const auto whole = parse_integer(value.text())) return json::Value::integer(*whole);
  const std::optional<double> number = json::Value::number(std::string(trim(value.text()))).to_decimal();
  return number && std::isfinite(*number) ? Result(json::Value::decimal(*number)) : std::nullopt;
}

std::optional<double> decimal_of(const json::Value& value) {
  return as_number(value).value_or(json::Value()).to_decimal();
}

/// Nothing for one that does not fit 64 bits, where Jolt would wrap around.
std::optional<std::int64_t> integer_of(const json::Value& value) {
  const json::Value number = as_number(value).value_or(json::Value());
  if (const auto whole = number.to_integer()) return whole;
  const std::optional<double> decimal = number.to_decimal();
  if (!decimal || std::abs(*decimal) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(*decimal);
}

Result to_integer(Arguments arguments) {
  return convert_each(arguments, [](const json::Value& value) {
    const auto whole = integer_of(value);
    return whole ? Result(json::Value::integer(*whole)) : std::nullopt;
  });
}

Result to_double(Arguments arguments) {
  return convert_each(arguments, [](const json::Value& value) {
    const auto decimal = decimal_of(value);
    return decimal ? Result(json::Value::decimal(*decimal)) : std::nullopt;
  });
}

Result absolute(Arguments arguments) {
  return convert_each(arguments, [](const json::Value& value) {
    Result number = as_number(value);
    if (number && number->text().starts_with('-')) number = json::Value::number(std::string(number->text().substr(1)));
    return number;
  });
}

template <class Order>
Result extreme(Arguments arguments) {
  if (!is_list(arguments) && !arguments.empty() && !arguments[0]->is_number()) return std::nullopt;
  Result best;
  for (const json::Value* value : flatten_arguments(arguments)) {
    Result number = as_number(*value);
    if (number && (!best || Order()(json::parse_number(number->text()), json::parse_number(best->text()))))
      best = std::move(number);
  }
  return best;
}

std::vector<double> decimals_of(Arguments arguments) {
  std::vector<double> numbers;
  for (const json::Value* value : flatten_arguments(arguments)) {
    if (const auto number = decimal_of(*value)) numbers.push_back(*number);
  }
  return numbers;
}

Result average(Arguments arguments) {
  const std::vector<double> numbers = decimals_of(arguments);
  if (!is_list(arguments) || numbers.empty()) return std::nullopt;
  return json::Value::decimal(std::accumulate(numbers.begin(), numbers.end(), 0.0) /
                              static_cast<double>(numbers.size()));
}

Result decimal_sum(Arguments arguments) {
  if (!is_list(arguments)) return std::nullopt;
  const std::vector<double> numbers = decimals_of(arguments);
  return json::Value::decimal(std::accumulate(numbers.begin(), numbers.end(), 0.0));
}

Result integer_sum(Arguments arguments) {
  if (!is_list(arguments)) return std::nullopt;
  std::int64_t sum = 0;
  for (const json::Value* value : flatten_arguments(arguments)) {
    if (__builtin_add_overflow(sum, integer_of(*value).value_or(0), &sum)) throw Error("a sum needs more than 64 bits");
  }
  return json::Value::integer(sum);
}

Result integer_difference(Arguments arguments) {
  const std::vector<const json::Value*> pair = flatten_arguments(arguments);
  if (pair.size() != 2 || !pair[0]->to_integer() || !pair[1]->to_integer()) return std::nullopt;
  std::int64_t difference = 0;
  if (__builtin_sub_overflow(*pair[0]->to_integer(), *pair[1]->to_integer(), &difference)) {
    throw Error("a difference needs more than 64 bits");
  }
  return json::Value::integer(difference);
}

Result decimal_difference(Arguments arguments) {
  const std::vector<const json::Value*> pair = flatten_arguments(arguments);
  if (pair.size() != 2 || !pair[0]->to_decimal() || !pair[1]->to_decimal()) return std::nullopt;
  return json::Value::decimal(*pair[0]->to_decimal() - *pair[1]->to_decimal());
}

Result divide(Arguments arguments) {
  const std::vector<double> pair = decimals_of(arguments);
  if (flatten_arguments(arguments).size() != 2 || pair.size() != 2 || pair[1] == 0) return std::nullopt;
  return json::Value::decimal(pair[0] / pair[1]);
}

Result divide_and_round(Arguments arguments) {
  const std::vector<const json::Value*> all = flatten_arguments(arguments);
  if (all.empty() || !all[0]->to_integer()) return std::nullopt;
  const std::optional<double> quotient = divide(Arguments(all).subspan(1)).value_or(json::Value()).to_decimal();
  if (!quotient) return std::nullopt;
  const long double scale = std::pow(10.0L, std::clamp<std::int64_t>(*all[0]->to_integer(), -300, 300));
  return json::Value::decimal(static_cast<double>(std::round(*quotient * scale) / scale));
}

constexpr auto functions = std::to_array<Function>({
    {"toInteger", to_integer},
    {"toLong", to_integer},
    {"toDouble", to_double},
    {"abs", absolute},
    {"min", extreme<std::less<>>},
    {"max", extreme<std::greater<>>},
    {"avg", average},
    {"intSum", integer_sum},
    {"longSum", integer_sum},
    {"doubleSum", decimal_sum},
    {"intSubtract", integer_difference},
    {"longSubtract", integer_difference},
    {"doubleSubtract", decimal_difference},
    {"divide", divide},
    {"divideAndRound", divide_and_round},
});

}  // namespace

std::span<const Function> number_functions() { return functions; }

}  // namespace sluice::json_module::jolt
