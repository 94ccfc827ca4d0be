#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/characters.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;

bool is_blank(Value value) {
  return value.is_null() || (value.kind() == Value::Kind::text && trim(value.text()).empty());
}

/// Values are equal if they are written alike: 1 is "1", and is not 1.0. A date is its milliseconds. `a` is not null.
bool written_alike(Value a, Value b, Scratch& scratch) {
  if (both_whole(a, b)) return a.whole() == b.whole();
  if (a.kind() == Value::Kind::date) a = convert(a, whole, scratch);
  if (b.kind() == Value::Kind::date) b = convert(b, whole, scratch);
  return !b.is_null() && convert(a, text, scratch).text() == convert(b, text, scratch).text();
}

Value is_null(Value subject, const Arguments& /*arguments*/) { return Value::of(subject.is_null()); }
Value not_null(Value subject, const Arguments& /*arguments*/) { return Value::of(!subject.is_null()); }
Value is_empty(Value subject, const Arguments& /*arguments*/) { return Value::of(is_blank(subject)); }

Value equals(Value subject, const Arguments& arguments) {
  return Value::of(written_alike(subject, arguments[0], arguments.scratch()));
}

Value equals_ignore_case(Value subject, const Arguments& arguments) {
  const Value other = arguments[0];
  return Value::of(!other.is_null() && unicode_equals_ignoring_case(subject.text(), other.text()));
}

Value is_in(Value subject, const Arguments& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (written_alike(subject, arguments[i], arguments.scratch())) return Value::of(true);
  }
  return Value::of(false);
}

// As in NiFi, with a null subject the argument decides the result of these two.
Value both(Value subject, const Arguments& arguments) {
  return subject.is_null() || subject.is_true() ? arguments[0] : subject;
}
Value either(Value subject, const Arguments& arguments) { return subject.is_true() ? subject : arguments[0]; }

Value negate(Value subject, const Arguments& arguments) {
  if (subject.is_null()) arguments.fail("cannot negate null: give a default first, with replaceNull('false')");
  return Value::of(!subject.is_true());
}

Value if_else(Value subject, const Arguments& arguments) { return arguments[subject.is_true() ? 0 : 1]; }
Value replace_null(Value subject, const Arguments& arguments) { return subject.is_null() ? arguments[0] : subject; }
Value replace_empty(Value subject, const Arguments& arguments) { return is_blank(subject) ? arguments[0] : subject; }

Value literal(Value /*subject*/, const Arguments& arguments) {
  const Value value = arguments[0];
  return value.is_null() ? Value::of(std::string_view("null")) : value;  // as in NiFi
}

Value state_value(Value /*subject*/, const Arguments& arguments) {
  const Value name = arguments[0];
  const AttributeMap* state = arguments.evaluation().scope().state;
  if (state == nullptr || name.is_null()) return {};
  const auto found = state->find(name.text());
  return found == state->end() ? Value() : Value::of(found->second);
}

constexpr auto functions = std::to_array<Function>({
    {"isNull", any, {}, boolean, is_null},
    {"notNull", any, {}, boolean, not_null},
    {"isEmpty", any, {}, boolean, is_empty},
    {"equals", any, {any}, boolean, equals, gives_false},
    {"equalsIgnoreCase", text, {text}, boolean, equals_ignore_case, gives_false},
    {"in", any, {any}, boolean, is_in, gives_false, 0, true},
    {"and", boolean, {boolean}, boolean, both},
    {"or", boolean, {boolean}, boolean, either},
    {"not", boolean, {}, boolean, negate},
    {"ifElse", boolean, {any, any}, text, if_else},
    {"replaceNull", any, {any}, text, replace_null},
    {"replaceEmpty", any, {any}, text, replace_empty},
    {"literal", none, {any}, text, literal},
    {"getStateValue", none, {text}, text, state_value},
});

}  // namespace

std::span<const Function> logic_functions() { return functions; }

}  // namespace sluice::expression
