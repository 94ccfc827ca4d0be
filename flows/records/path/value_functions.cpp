#include <algorithm>
#include <array>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/codecs/base64.hpp>
#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/json_values.hpp>
#include <sluice/flows/records/path/evaluation.hpp>

namespace sluice::records::path {
namespace {

std::string_view bytes_of(const Value& value, const Context& context) {
  return value.has_text() ? value.text() : context.text(value);
}

/// For what the expression language has too. The expression reads `subject` and `argument`.
Value borrow(const Expression& expression, std::string_view subject, std::string_view argument,
             const Context& context) {
  const std::array variables{Variable{"subject", subject}, Variable{"argument", argument}};
  Scope scope;
  scope.variables = variables;
  std::string buffer;
  return context.string(expression.text(scope, buffer));
}

Value hash(const Value& subject, const Node& call, const Context& context) {
  static const Expression digest = Expression::compile("${subject:hash(${argument})}");
  return borrow(digest, bytes_of(subject, context), context.text(call.operands[1]), context);
}

Value uuid5(const Value& subject, const Node& call, const Context& context) {
  static const Expression uuid = Expression::compile("${subject:UUID5(${argument})}");
  const Value space = call.operands.size() > 1 && !subject.is_null() ? context.value(call.operands[1]) : Value();
  return borrow(uuid, context.text(subject), space.is_null() ? "0-0-0-0-0" : context.text(space), context);
}

Value base64_encode(const Value& subject, const Node& /*call*/, const Context& context) {
  static const Expression encoding = Expression::compile("${subject:base64Encode()}");
  const Value digits = borrow(encoding, bytes_of(subject, context), "", context);
  return subject.kind() == Kind::bytes ? Value::bytes(digits.text()) : digits;
}

Value base64_decode(const Value& subject, const Node& /*call*/, const Context& context) {
  std::string text(bytes_of(subject, context));
  std::erase_if(text, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
  const std::string_view digits = std::string_view(text).substr(0, text.find_last_not_of('=') + 1);
  const std::optional<std::string> decoded = codecs::decode_base64_digits(digits);
  // Padding may be missing. If there is some, the text must be as an encoder would have written it.
  if (!decoded || (digits.size() < text.size() && !codecs::encode_base64(*decoded).starts_with(text))) {
    throw Error("base64Decode() got text that is not Base64");
  }
  const std::string_view bytes = context.arena.keep(*decoded);
  return subject.kind() != Kind::bytes && is_valid_utf8(bytes) ? Value::string(bytes) : Value::bytes(bytes);
}

Value to_string(const Value& subject, const Node& call, const Context& context) {
  if (subject.kind() != Kind::bytes) return Value::string(context.text(subject));
  return context.string(decode_text(subject.text(), context.text(call.operands[1])));
}

Value to_bytes(const Value& subject, const Node& call, const Context& context) {
  if (subject.kind() == Kind::bytes) return subject;
  return Value::bytes(context.arena.keep(encode_text(context.text(subject), context.text(call.operands[1]))));
}

time::DatePattern pattern_of(const Node& call, const Context& context) {
  return call.pattern ? *call.pattern : time::DatePattern(context.text(call.operands[1]));
}

time::TimeZone zone_of(const Node& call, const Context& context) {
  if (call.zone) return *call.zone;
  return call.operands.size() > 2 ? time::TimeZone(context.text(call.operands[2])) : time::TimeZone::local();
}

Value to_date(const Value& subject, const Node& call, const Context& context) {
  if (subject.kind() != Kind::string && subject.kind() != Kind::number) return subject;
  const std::optional<time::Instant> temporal = pattern_of(call, context).parse(subject.text(), zone_of(call, context));
  return temporal ? Value::temporal(Kind::timestamp, *temporal) : subject;
}

Value format_date(const Value& subject, const Node& call, const Context& context) {
  const std::optional<std::int64_t> millis =
      subject.kind() == Kind::number ? parse_integer(subject.text()) : std::nullopt;
  if (!millis && !subject.is_temporal()) return subject;
  // A date or a time of day is in no zone.
  const time::TimeZone zone = millis || subject.kind() == Kind::timestamp ? zone_of(call, context) : time::TimeZone();
  return context.string(
      pattern_of(call, context).format(millis ? time::Instant::of_millis(*millis) : subject.instant(), zone));
}

/// A copy in which each record has the fields of its type, in their order and with null for those that it lacks.
Value with_all_fields(const Value& value, const Type* declared, Arena& arena) {
  const Type* const type = declared != nullptr && value.is_container() ? option_for(*declared, value) : nullptr;
  if (type == nullptr) return value;
  if (type->kind == TypeKind::array && value.kind() == Kind::array) {
    const std::span<Value> elements = arena.make<Value>(value.elements().size());
    std::ranges::transform(value.elements(), elements.begin(),
                           [&](const Value& element) { return with_all_fields(element, &type->items.front(), arena); });
    return Value::array(elements);
  }
  if (!type->record || value.kind() != Kind::object) return value;
  const std::vector<Field>& fields = type->record->fields();
  const std::span<Member> members = arena.make<Member>(fields.size() + value.members().size());
  std::size_t count = 0;
  for (const Field& field : fields) members[count++].name = field.name;
  for (const Member& member : value.members()) {
    if (const std::optional<std::size_t> index = type->record->find(member.name)) {
      members[*index].value = with_all_fields(member.value, &fields[*index].type, arena);
    } else {
      members[count++] = member;
    }
  }
  return Value::object(members.first(count));
}

Matches escape_json(const Node& call, const Context& context) {
  Matches results;
  for (const Match* match : context.evaluate(call.operands.front())) {
    if (match->value.is_null()) continue;
    Match result = *match;
    result.value =
        context.string(json::serialize(to_json(with_all_fields(match->value, match->type, context.arena), {})));
    results.push_back(context.keep(result));
  }
  return results;
}

Value unescape_json(const Value& subject, const Node& /*call*/, const Context& context) {
  if (subject.kind() != Kind::string)
    throw Error("unescapeJson() needs text, and got {}", quote(context.text(subject)));
  return from_json(json::parse(subject.text()), context.arena);
}

Value replace_null(const Value& subject, const Node& call, const Context& context) {
  return subject.is_null() ? context.value(call.operands[1]) : subject;
}

Matches field_name(const Node& call, const Context& context) {
  const Node& operand = call.operands.front();
  Matches matches = context.evaluate(operand);
  for (const Match*& match : matches) {
    const bool is_computed = match->parent == nullptr && match->position == Match::Position::nowhere;
    if (is_computed && operand.function == nullptr) throw Error("fieldName() needs a path, and got a value");
    Match result = *match;
    result.value = Value::string(is_computed ? operand.function->name : match->name);
    match = context.keep(result);
  }
  return matches;
}

Matches coalesce(const Node& call, const Context& context) {
  for (const Node& operand : call.operands) {
    const Matches matches = context.evaluate(operand);
    if (!matches.empty() && !matches.front()->value.is_null()) return {matches.front()};
  }
  return {};
}

Matches count(const Node& call, const Context& context) {
  return context.only(context.arena.integer(std::ssize(context.evaluate(call.operands.front()))));
}

template <bool holds_text>
Matches object_of(const Node& call, const Context& context) {
  Value object = Value::object({});
  for (std::size_t index = 0; index < call.operands.size(); index += 2) {
    const Value value = context.value(call.operands[index + 1]);
    context.arena.set(object, context.text(call.operands[index]),
                      holds_text ? Value::string(value.is_null() ? "null" : context.text(value)) : value);
  }
  return context.only(object);
}

Matches array_of(const Node& call, const Context& context) {
  Matches all;
  for (const Node& operand : call.operands) std::ranges::copy(context.evaluate(operand), std::back_inserter(all));
  if (all.empty()) return {};
  const std::span<Value> elements = context.arena.make<Value>(all.size());
  std::ranges::transform(all, elements.begin(), &Match::value);
  return context.only(Value::array(elements));
}

Matches anchored(const Node& call, const Context& context) {
  static const Node each_element = parse(".[0..-1]", {});
  Matches all;
  const auto add = [&](const Match* anchor) {
    if (anchor->value.kind() != Kind::object) return;
    std::ranges::copy(Context{anchor, anchor, context.arena}.evaluate(call.operands[1]), std::back_inserter(all));
  };
  for (const Match* anchor : context.evaluate(call.operands.front())) {
    add(anchor);
    std::ranges::for_each(Context{anchor, anchor, context.arena}.evaluate(each_element), add);
  }
  return all;
}

Matches negate(const Node& call, const Context& context) {
  Matches matches = context.evaluate(call.operands.front());
  for (const Match*& match : matches) match = context.keep({.value = Value::boolean(!match->value.is_true())});
  return matches;
}

using enum Function::Role;
constexpr auto takes_pattern = Function::Argument::pattern;

constexpr auto functions = std::to_array<Function>({
    {"hash", 2, 2, hash, nullptr, skips_nulls},
    {"uuid5", 1, 2, uuid5},
    {"base64Encode", 1, 1, base64_encode, nullptr, skips_nulls},
    {"base64Decode", 1, 1, base64_decode, nullptr, skips_nulls},
    {"toString", 2, 2, to_string, nullptr, skips_nulls},
    {"toBytes", 2, 2, to_bytes, nullptr, skips_nulls},
    {"toDate", 2, 3, to_date, nullptr, skips_nulls, takes_pattern},
    {"format", 2, 3, format_date, nullptr, skips_nulls, takes_pattern},
    {"escapeJson", 1, 1, nullptr, escape_json},
    {"unescapeJson", 1, 3, unescape_json, nullptr, skips_nulls},
    {"replaceNull", 2, 2, replace_null},
    {"fieldName", 1, 1, nullptr, field_name},
    {"coalesce", 1, Function::any_number, nullptr, coalesce},
    {"count", 1, 1, nullptr, count},
    {"mapOf", 2, Function::any_number, nullptr, object_of<true>},
    {"recordOf", 2, Function::any_number, nullptr, object_of<false>},
    {"arrayOf", 1, Function::any_number, nullptr, array_of},
    {"anchored", 2, 2, nullptr, anchored},
    {"not", 1, 1, nullptr, negate, condition},
});

}  // namespace

std::span<const Function> value_functions() { return functions; }

}  // namespace sluice::records::path
