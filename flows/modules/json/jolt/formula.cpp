#include <algorithm>

#include <sluice/flows/modules/json/jolt/formula.hpp>
#include <sluice/flows/modules/json/jolt/key_pattern.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module::jolt {
namespace {

const Function& function_named(std::string_view name, std::string_view source) {
  Names names;
  for (const auto family : {text_functions, number_functions, list_functions}) {
    for (const Function& function : family()) {
      if (function.name == name) return function;
      names.push_back(function.name);
    }
  }
  refuse(source, fmt::format("there is no function {}: {}", quote(name), suggest(name, names)));
}

/// At the commas that are outside quotes and parentheses.
std::vector<std::string_view> split_arguments(std::string_view text) {
  std::vector<std::string_view> arguments;
  bool is_quoted = false;
  std::ptrdiff_t open = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\'') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (text[at] == '(') ++open;
    if (text[at] == ')') --open;
    if (text[at] != ',' || open > 0) continue;
    arguments.push_back(trim(text.substr(start, at - start)));
    start = at + 1;
  }
  arguments.push_back(trim(text.substr(start)));
  return arguments;
}

}  // namespace

std::vector<const json::Value*> flatten_arguments(Arguments arguments) {
  if (arguments.size() != 1 || arguments[0]->array() == nullptr) return {arguments.begin(), arguments.end()};
  std::vector<const json::Value*> elements;
  arguments[0]->each([&](const json::Value& element) { elements.push_back(&element); });
  return elements;
}

Formula::Formula(const json::Value& spec) {
  const std::string_view source = spec.is_string() ? spec.text() : "";
  if (source.starts_with('@') || source.starts_with('^')) {
    terms_.push_back(argument(source));
  } else if (!source.starts_with('=')) {
    terms_.push_back({.literal = spec});
  } else if (const std::size_t open = source.find('('); open == std::string_view::npos) {
    function_ = &function_named(trim(source.substr(1)), source);
  } else {
    const std::string_view rest = trim(source.substr(open + 1));
    if (!rest.ends_with(')')) refuse(source, "it must end with )");
    function_ = &function_named(trim(source.substr(1, open - 1)), source);
    for (const std::string_view part : split_arguments(rest.substr(0, rest.size() - 1))) {
      terms_.push_back(argument(part));
    }
  }
}

Formula::Term Formula::argument(std::string_view source) {
  if (source == "^") return {.literal = json::Value()};
  if (source.starts_with('^')) return {};
  if (source.starts_with('@')) return {.lookup = Lookup(source)};
  if (source.empty()) return {.literal = json::Value()};
  if (source.size() > 1 && source.starts_with('\'') && source.ends_with('\'')) {
    return {.literal = json::Value::string(std::string(source.substr(1, source.size() - 2)))};
  }
  if (equals_ignoring_case(source, "true")) return {.literal = json::Value::boolean(true)};
  if (equals_ignoring_case(source, "false")) return {.literal = json::Value::boolean(false)};
  if (const auto whole = parse_integer(source)) return {.literal = json::Value::integer(*whole)};
  if (const auto number = json::parse_number(source))
    return {.literal = json::Value::decimal(static_cast<double>(*number))};
  return {.literal = json::Value::string(std::string(source))};
}

const json::Value* Formula::Term::in(const MatchStack& stack) const {
  if (lookup) return lookup->in(stack);
  return literal ? &*literal : nullptr;
}

std::optional<json::Value> Formula::evaluate(const MatchStack& stack, bool exists, WorkBudget& work) const {
  if (function_ == nullptr) {
    const json::Value* value = terms_.front().in(stack);
    std::optional<json::Value> copy;
    if (value != nullptr) work.copy(*value, copy.emplace());
    return copy;
  }
  const json::Value null;
  thread_local std::vector<const json::Value*> arguments;
  arguments.clear();
  if (terms_.empty() && exists) arguments.push_back(&stack.value);
  // A function may copy all of its arguments before its result can be counted.
  json::TreeBudget budget;
  for (const Term& term : terms_) {
    const json::Value* value = term.in(stack);
    if (value != nullptr || terms_.size() > 1) arguments.push_back(value != nullptr ? value : &null);
    if (value != nullptr && terms_.size() > 2) budget.spend(value->memory_bytes());
  }
  std::optional<json::Value> result = function_->apply(arguments);
  if (result) work.spend(result->memory_bytes());
  return result;
}

}  // namespace sluice::json_module::jolt
