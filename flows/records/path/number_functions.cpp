#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/path/evaluation.hpp>

namespace sluice::records::path {
namespace {

struct Operand {
  std::optional<std::int64_t> whole;  ///< unless it counts as a decimal
  double decimal = 0;
};

/// A field of such a type may hold `7`, which still divides as 7.0.
bool has_decimal_type(const Match& match) {
  const Type* const type = match.type != nullptr ? option_for(*match.type, match.value) : nullptr;
  return type != nullptr && type->kind >= TypeKind::float32 && type->kind <= TypeKind::decimal;
}

const Match& argument(const Node& call, std::size_t index, const Context& context) {
  const Matches matches = context.evaluate(call.operands[index]);
  if (matches.empty()) throw Error("argument {} of {}() selects nothing", index + 1, call.function->name);
  return *matches.front();
}

Operand operand_of(const Match& match, const Node& call, const Context& context) {
  std::string_view text = context.text(match.value);
  const auto whole = match.value.is_temporal() ? match.value.instant().millis() : parse_integer(text);
  if (whole && !has_decimal_type(match)) return {whole, static_cast<double>(*whole)};
  if (text.starts_with('+')) text.remove_prefix(1);
  Operand operand;
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, operand.decimal);
  if (error != std::errc() || stop != end || !std::isfinite(operand.decimal)) {
    throw Error("{}() needs a number, and got {}", call.function->name, quote(text));
  }
  return operand;
}

Matches to_number(const Node& call, const Context& context) {
  const Match& match = argument(call, 0, context);
  if (match.value.is_null() || match.value.kind() == Kind::number) return {&match};
  const Operand number = operand_of(match, call, context);
  return context.only(number.whole ? context.arena.integer(*number.whole) : context.arena.real(number.decimal));
}

/// Nothing if the result needs more than 64 bits.
std::optional<std::int64_t> integer_result(char sign, std::int64_t one, std::int64_t other) {
  std::int64_t result = 0;
  if (sign == '/') {
    return one == std::numeric_limits<std::int64_t>::min() && other == -1 ? std::nullopt : std::optional(one / other);
  }
  const bool overflows = sign == '+'   ? __builtin_add_overflow(one, other, &result)
                         : sign == '-' ? __builtin_sub_overflow(one, other, &result)
                                       : __builtin_mul_overflow(one, other, &result);
  return overflows ? std::nullopt : std::optional(result);
}

double decimal_result(char sign, double one, double other) {
  if (sign == '+') return one + other;
  if (sign == '-') return one - other;
  return sign == '*' ? one * other : one / other;
}

template <char sign>
Matches calculate(const Node& call, const Context& context) {
  const Match& left = argument(call, 0, context);
  const Match& right = argument(call, 1, context);
  if (left.value.is_null() || right.value.is_null()) return {};
  const Operand one = operand_of(left, call, context);
  const Operand other = operand_of(right, call, context);
  if (sign == '/' && other.decimal == 0) throw Error("divide() cannot divide by zero");
  if (one.whole && other.whole) {
    if (const auto result = integer_result(sign, *one.whole, *other.whole))
      return context.only(context.arena.integer(*result));
  } else if (const double result = decimal_result(sign, one.decimal, other.decimal); std::isfinite(result)) {
    return context.only(context.arena.real(result));
  }
  throw Error("the result of {}() is too large for 64 bits", call.function->name);
}

constexpr auto functions = std::to_array<Function>({
    {"toNumber", 1, 1, nullptr, to_number},
    {"add", 2, 2, nullptr, calculate<'+'>},
    {"subtract", 2, 2, nullptr, calculate<'-'>},
    {"multiply", 2, 2, nullptr, calculate<'*'>},
    {"divide", 2, 2, nullptr, calculate<'/'>},
});

}  // namespace

std::span<const Function> number_functions() { return functions; }

}  // namespace sluice::records::path
