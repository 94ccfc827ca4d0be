// The part of PathEvaluation that tests a filter's condition.

#include <compare>

#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/json/path_evaluation.hpp>

namespace sluice::json {
namespace {

using Test = Condition::Test;

/// A number is also equal to a string that spells it.
bool is_equal(const Value& left, const Value& right) {
  if (left.is_string() && right.is_number()) return left.text() == right.text();
  if (left.is_number() && right.is_string()) {
    const std::optional<long double> number = parse_number(right.text());
    return number && number == parse_number(left.text());
  }
  return left == right;
}

std::partial_ordering order_of(const Value& left, const Value& right) {
  if (left.is_string() && right.is_string()) return left.text() <=> right.text();
  if (left.is_number() && right.is_number()) {
    const auto first = parse_number(left.text());
    const auto second = parse_number(right.text());
    if (first && second) return *first <=> *second;
  }
  return std::partial_ordering::unordered;
}

bool has(const Value& list, const Value& item) {
  return list.array() != nullptr &&
         std::ranges::any_of(*list.array(), [&](const Value& element) { return is_equal(item, element); });
}

/// How many of the elements of `items` are in `list`. Nothing unless both are arrays.
std::optional<std::size_t> overlap(const Value& items, const Value& list) {
  if (items.array() == nullptr || list.array() == nullptr) return std::nullopt;
  return std::ranges::count_if(*items.array(), [&](const Value& item) { return has(list, item); });
}

bool matches(const Value& value, const Regex& pattern) {
  const auto fits = [&](const Value& item) { return pattern.matches(item.is_null() ? "" : item.text()); };
  return value.array() != nullptr ? std::ranges::any_of(*value.array(), fits) : fits(value);
}

bool has_size(const Value& value, const Value& size) {
  if (value.is_string()) return size.to_decimal() == static_cast<double>(utf16_length(value.text()));
  return value.array() != nullptr && size.to_decimal() == static_cast<double>(value.size());
}

bool compare(Test test, const Value& left, const Value& right) {
  switch (test) {
    case Test::equal:
      return is_equal(left, right);
    case Test::unequal:
      return !is_equal(left, right);
    case Test::identical:
      return left == right;
    case Test::not_identical:
      return left != right;
    case Test::less:
      return std::is_lt(order_of(left, right));
    case Test::at_most:
      return std::is_lteq(order_of(left, right));
    case Test::greater:
      return std::is_gt(order_of(left, right));
    case Test::at_least:
      return std::is_gteq(order_of(left, right));
    case Test::in:
      return has(right, left);
    case Test::not_in:
      return !has(right, left);
    case Test::contains:
      if (!left.is_string()) return has(left, right);
      return right.is_string() && find_bytes(left.text(), right.text()) != std::string_view::npos;
    case Test::subset_of:
      return overlap(left, right) == left.size();
    case Test::any_of:
      return overlap(left, right).value_or(0) > 0;
    case Test::none_of:
      return overlap(left, right) == 0U;
    case Test::size:
      return has_size(left, right);
    case Test::empty:
      if (left.is_string()) return left.text().empty() == right.is_true();
      return left.is_container() && (left.size() == 0) == right.is_true();
    default:
      return false;
  }
}

}  // namespace

bool PathEvaluation::accepts(const Condition& condition, const Value& current) {
  visit();
  const Test test = condition.test;
  const auto holds = [&](const Condition& part) { return accepts(part, current); };
  if (test == Test::every) return std::ranges::all_of(condition.parts, holds);
  if (test == Test::some) return std::ranges::any_of(condition.parts, holds);
  if (test == Test::negation) return !holds(condition.parts.front());
  if (test == Test::found) {
    const PathSyntax& path = *condition.left.path;
    return static_cast<bool>(evaluate(path, path.is_relative ? current : document_, Purpose::testing));
  }

  PathResult left_holder;
  PathResult right_holder;
  const Value* left = resolve(condition.left, current, left_holder);
  const Value* right = resolve(condition.right, current, right_holder);
  if (test == Test::exists) return right != nullptr && (left != nullptr) == right->is_true();
  if (test == Test::matches) {
    const std::optional<Regex>& pattern = condition.right.pattern;
    return pattern && (left != nullptr ? matches(*left, *pattern) : pattern->matches(""));
  }
  if (left == nullptr || right == nullptr) {
    return test == Test::unequal || test == Test::not_identical || test == Test::not_in;
  }
  if (test >= Test::in && test <= Test::none_of) visit((left->size() + 1) * (right->size() + 1));
  return compare(test, *left, *right);
}

}  // namespace sluice::json
