// The part of PathEvaluation that calls a function.

#include <cmath>
#include <numeric>

#include <fmt/ranges.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/path_evaluation.hpp>

namespace sluice::json {
namespace {

using Values = std::vector<const Value*>;

/// Appends an array's elements, or else the value itself.
void spread(const Value& value, Values& values) {
  if (value.array() == nullptr) return values.push_back(&value);
  value.each([&](const Value& element) { values.push_back(&element); });
}

Value aggregate(PathFunction function, const Values& values) {
  std::vector<double> numbers;
  for (const Value* value : values) {
    if (const auto number = value->to_decimal()) numbers.push_back(*number);
  }
  if (numbers.empty()) throw Error("a function of the path needs at least one number, and has none");
  if (function == PathFunction::min) return Value::decimal(std::ranges::min(numbers));
  if (function == PathFunction::max) return Value::decimal(std::ranges::max(numbers));

  const auto count = static_cast<double>(numbers.size());
  const double sum = std::accumulate(numbers.begin(), numbers.end(), 0.0);
  if (function == PathFunction::sum) return Value::decimal(sum);
  if (function == PathFunction::avg) return Value::decimal(sum / count);
  const double squares = std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0.0);
  return Value::decimal(std::sqrt(std::max(0.0, squares / count - sum * sum / count / count)));
}

Value element(const Value& subject, std::optional<std::int64_t> index) {
  if (subject.array() == nullptr) {
    throw Error("first(), last() and index() need an array, and the path leads to {}", describe(subject.kind()));
  }
  if (!index) throw Error("index() needs a whole number");
  const Value* found = follow({.type = PathSegment::Type::indices, .indices = {*index}}, subject);
  if (found == nullptr) throw Error("the array has no element {}", *index);
  return *found;
}

}  // namespace

Value PathEvaluation::call(const PathSegment& segment, const Value& subject) {
  std::vector<PathResult> holders(segment.arguments.size());
  Values arguments;
  for (const Operand& operand : segment.arguments) {
    const Value* argument = resolve(operand, subject, holders[arguments.size()]);
    if (argument == nullptr) throw Error("argument {} of a function of the path leads nowhere", arguments.size() + 1);
    arguments.push_back(argument);
  }

  switch (segment.function) {
    case PathFunction::length: {
      const Value& measured = arguments.empty() ? subject : *arguments.front();
      return measured.is_container() ? Value::integer(static_cast<std::int64_t>(measured.size())) : Value();
    }
    case PathFunction::keys:
      // NiFi gives them as this text, and not as an array.
      if (subject.object() == nullptr) return {};
      return Value::string(fmt::format("[{}]", fmt::join(names_of(*subject.object()), ", ")));
    case PathFunction::first:
      return element(subject, 0);
    case PathFunction::last:
      return element(subject, -1);
    case PathFunction::index:
      return element(subject, arguments.empty() ? std::nullopt : arguments.front()->to_integer());
    case PathFunction::append: {
      Value longer = subject;
      if (longer.array() == nullptr) return longer;
      for (const Value* argument : arguments) {
        budget_.spend(argument->memory_bytes());
        longer.array()->push_back(*argument);
      }
      if (longer.depth() > max_depth) throw Error("append() nests more than {} levels deep", max_depth);
      return longer;
    }
    default:
      break;
  }

  const bool is_concat = segment.function == PathFunction::concat;
  Values values;
  if (subject.array() != nullptr) spread(subject, values);
  if (is_concat) std::erase_if(values, [](const Value* value) { return !value->is_string(); });
  for (const Value* argument : arguments) spread(*argument, values);
  visit(values.size());
  if (!is_concat) return aggregate(segment.function, values);

  std::string text;
  for (const Value* value : values) {
    if (value->is_null()) continue;
    const std::string part = value->is_container() ? serialize(*value) : std::string(value->text());
    budget_.spend(part.size());
    text += part;
  }
  return Value::string(std::move(text));
}

}  // namespace sluice::json
