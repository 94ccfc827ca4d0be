// The part of PathParser that reads filters and operands.

#include <array>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/json/path_parser.hpp>
#include <sluice/flows/json/reader.hpp>

namespace sluice::json {
namespace {

using Test = Condition::Test;

constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

struct Operator {
  std::string_view name;
  Test test;
};

// clang-format off
constexpr auto operators = std::to_array<Operator>({
    {"==", Test::equal}, {"!=", Test::unequal}, {"===", Test::identical}, {"!==", Test::not_identical},
    {"<", Test::less}, {"<=", Test::at_most}, {">", Test::greater}, {">=", Test::at_least}, {"=~", Test::matches},
    {"in", Test::in}, {"nin", Test::not_in}, {"contains", Test::contains},
    {"subsetof", Test::subset_of}, {"anyof", Test::any_of}, {"noneof", Test::none_of},
    {"size", Test::size}, {"empty", Test::empty}, {"exists", Test::exists},
});
// clang-format on

}  // namespace

Condition PathParser::junction(Test test) {
  Condition whole{.test = test};
  do {
    whole.parts.push_back(test == Test::some ? junction(Test::every) : negation());
  } while (take(test == Test::some ? "||" : "&&"));
  return whole.parts.size() == 1 ? std::move(whole.parts.front()) : std::move(whole);
}

Condition PathParser::negation() {
  const DepthGuard depth_guard(*this);
  if (take("!")) {
    Condition negated{.test = Test::negation};
    negated.parts.push_back(negation());
    return negated;
  }
  if (!take("(")) return comparison();
  Condition inner = junction(Test::some);
  expect(")");
  return inner;
}

Condition PathParser::comparison() {
  Condition condition{.left = operand()};
  skip_spaces();
  std::string_view name = run_of("<>=!~");
  if (name.empty()) name = run_of(letters);
  if (name.empty()) {
    if (!condition.left.path) fail("an operator is missing");
    return condition;
  }
  const auto known =
      std::ranges::find_if(operators, [&](const Operator& one) { return equals_ignoring_case(one.name, name); });
  if (known == operators.end()) {
    at_ -= name.size();
    fail(fmt::format("there is no operator {}: {}", quote(name), suggest(name, names_of(operators))));
  }
  condition.test = known->test;
  condition.right = operand();
  if (condition.test == Test::matches && condition.left.pattern) std::swap(condition.left, condition.right);
  return condition;
}

Operand PathParser::operand() {
  skip_spaces();
  if (peek() == '$' || peek() == '@') return {.path = path(true)};
  if (peek() == '/') return {.pattern = pattern()};
  return {.literal = literal()};
}

Regex PathParser::pattern() {
  const std::size_t start = ++at_;
  while (at_ < text_.size() && peek() != '/') at_ = std::min(text_.size(), at_ + (peek() == '\\' ? 2 : 1));
  const std::string_view body = text_.substr(start, at_ - start);
  expect("/");
  std::string flags;
  for (const char flag : run_of("dimsuxU")) flags += fmt::format("(?{})", flag);
  try {
    return Regex(flags.append(body));
  } catch (const Error& error) {
    at_ = start;
    fail(error.what());
  }
}

Value PathParser::literal() {
  const DepthGuard depth_guard(*this);
  if (take("[")) {
    Array elements;
    while (!take("]")) {
      if (!elements.empty()) expect(",");
      elements.push_back(literal());
    }
    return Value(std::move(elements));
  }
  if (take("{")) {
    Object members;
    while (!take("}")) {
      if (!members.empty()) expect(",");
      const std::string name = quoted();
      expect(":");
      members[name] = literal();
    }
    return Value(std::move(members));
  }
  if (at_quote()) return Value::string(quoted());
  if (take("true")) return Value::boolean(true);
  if (take("false")) return Value::boolean(false);
  if (take("null")) return {};

  const std::string_view digits = run_of("0123456789+-.eE");
  if (const auto whole = parse_integer(digits)) return Value::integer(*whole);
  const std::optional<long double> number = parse_number(digits);
  if (!number) fail("a path, a number or a quoted text is missing");
  try {
    return parse(digits);
  } catch (const ParseError&) {
    return Value::decimal(static_cast<double>(*number));  // as for `.5`
  }
}

}  // namespace sluice::json
