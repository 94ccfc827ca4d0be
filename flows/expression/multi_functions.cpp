// Functions that put several values through the calls that follow them. Evaluation::each() does the rest.

#include <deque>

#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/compiled_argument.hpp>
#include <sluice/flows/regex/regex.hpp>

namespace sluice::expression {
namespace {

using enum Type;
using Role = Function::Role;
using Patterns = std::deque<CompiledArgument<Regex>>;

void named(const Arguments& arguments, const Visit& visit) {
  for (std::size_t i = 0; i < arguments.size() && visit(arguments.attribute_named_by(i));) ++i;
}

Prepared check_names(const Call& call) {
  for (const Term& name : call.arguments) {
    if (name.is_ready && trim(name.value.text()).empty()) throw Error("the name of an attribute must not be blank");
  }
  return nullptr;
}

Prepared prepare_patterns(const Call& call) {
  auto patterns = std::make_shared<Patterns>();
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    patterns->emplace_back(call, i, "regular expression", InvalidConstant::fails_validation);
  }
  return patterns;
}

void matching(const Arguments& arguments, const Visit& visit) {
  const FlowFile* flowfile = arguments.evaluation().scope().flowfile;
  if (flowfile == nullptr) return;
  const Pooled<std::vector<AttributeKey>> names;
  flowfile->list_attributes(*names);
  for (const CompiledArgument<Regex>& pattern : arguments.prepared<Patterns>()) {
    std::optional<Regex> room;
    const Regex* regex = pattern.get(arguments, room);
    for (const AttributeKey& name : *names) {
      if (regex != nullptr && regex->matches(name.name()) && !visit(arguments.evaluation().attribute(name, {}))) return;
    }
  }
}

Prepared prepare_delimiter(const Call& call) {
  return std::make_shared<CompiledArgument<Regex>>(call, 1, "regular expression", InvalidConstant::fails_the_flowfile);
}

/// As Java's String.split(), which drops the empty values at the end.
void delineated(const Arguments& arguments, const Visit& visit) {
  const Value list = arguments[0];
  std::optional<Regex> room;
  const Regex* delimiter =
      list.is_null() ? nullptr : arguments.prepared<CompiledArgument<Regex>>().get(arguments, room);
  if (delimiter == nullptr) return;

  std::size_t held_back = 0;
  const auto offer = [&](std::string_view value) {
    held_back += value.empty() ? 1 : 0;
    for (; !value.empty() && held_back > 0; --held_back) {
      if (!visit(gives_empty)) return false;
    }
    return value.empty() || visit(Value::of(value));
  };
  std::size_t start = 0;
  for (Matcher matcher(*delimiter, list.text()); matcher.find(); start = matcher.end()) {
    if (matcher.end() > 0 && !offer(list.text().substr(start, matcher.begin() - start))) return;
  }
  if (start == 0) {
    visit(list);
  } else {
    offer(list.text().substr(start));
  }
}

// The result of these two for a single value.
Value count(Value subject, const Arguments& arguments) {
  return Value::of(std::int64_t{arguments.subject_type() != boolean || subject.is_true() ? 1 : 0});
}
Value join(Value subject, const Arguments& /*arguments*/) { return subject; }

constexpr Value gives_zero = Value::of(std::int64_t{0});

constexpr auto functions = std::to_array<Function>({
    {"anyAttribute", none, {text}, text, nullptr, {}, 0, true, check_names, Role::any_of, named},
    {"allAttributes", none, {text}, text, nullptr, {}, 0, true, check_names, Role::all_of, named},
    {"anyMatchingAttribute", none, {text}, text, nullptr, {}, 0, true, prepare_patterns, Role::any_of, matching},
    {"allMatchingAttributes", none, {text}, text, nullptr, {}, 0, true, prepare_patterns, Role::all_of, matching},
    {"anyDelineatedValue",
     none,
     {text, text},
     text,
     nullptr,
     {},
     0,
     false,
     prepare_delimiter,
     Role::any_of,
     delineated},
    {"allDelineatedValues",
     none,
     {text, text},
     text,
     nullptr,
     {},
     0,
     false,
     prepare_delimiter,
     Role::all_of,
     delineated},
    {"count", any, {}, whole, count, gives_zero, 0, false, nullptr, Role::counts},
    {"join", text, {text}, text, join, gives_empty, 0, false, nullptr, Role::joins},
});

}  // namespace

std::span<const Function> multi_functions() { return functions; }

}  // namespace sluice::expression
