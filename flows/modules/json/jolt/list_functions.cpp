#include <algorithm>
#include <array>
#include <unordered_set>

#include <sluice/flows/modules/json/jolt/formula.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module::jolt {
namespace {

using Result = std::optional<json::Value>;

/// A list as an array, and any other single value but null as it is.
Result subject_of(Arguments arguments) {
  return convert_each(arguments, [](const json::Value& value) { return Result(value); });
}

Result size(Arguments arguments) {
  if (arguments.empty()) return std::nullopt;
  if (arguments.size() > 1) return json::Value::integer(std::ssize(arguments));
  const json::Value& value = *arguments[0];
  if (!value.is_string() && !value.is_container()) return std::nullopt;
  return json::Value::integer(static_cast<std::int64_t>(value.size() + utf16_length(value.text())));
}

/// A negative index counts from the end.
Result element(Arguments arguments, std::int64_t index) {
  if (!is_list(arguments)) return std::nullopt;
  const auto count = static_cast<std::int64_t>(arguments.size() > 1 ? arguments.size() : arguments[0]->size());
  if (index < 0) index += count;
  if (index >= count) return std::nullopt;
  return arguments.size() > 1 ? *arguments[index] : (*arguments[0]->array())[index];
}

Result element_at(Arguments arguments) {
  const std::vector<const json::Value*> all = flatten_arguments(arguments);
  const std::int64_t index = all.empty() ? -1 : all[0]->to_integer().value_or(-1);
  return index >= 0 ? element(Arguments(all).subspan(1), index) : std::nullopt;
}

Result to_list(Arguments arguments) {
  Result subject = subject_of(arguments);
  if (!subject || subject->array() != nullptr) return subject;
  return json::Value(json::Array{std::move(*subject)});
}

Result sort(Arguments arguments) {
  Result subject = subject_of(arguments);
  if (!subject || subject->size() < 2 || subject->array() == nullptr) return subject;
  json::Array& elements = *subject->array();
  const json::Kind kind = elements.front().kind();
  const auto is_comparable = [&](const json::Value& one) { return one.kind() == kind && !one.is_container(); };
  if (kind == json::Kind::null || !std::ranges::all_of(elements, is_comparable)) return std::nullopt;
  std::ranges::sort(elements, [&](const json::Value& one, const json::Value& other) {
    return kind == json::Kind::number ? json::parse_number(one.text()) < json::parse_number(other.text())
                                      : one.text() < other.text();
  });
  return subject;
}

void drop_nulls(json::Value& value, bool is_recursive) {
  if (json::Array* elements = value.array()) {
    std::erase_if(*elements, [](const json::Value& element) { return element.is_null(); });
  } else if (json::Object* object = value.object()) {
    object->rearrange([](std::vector<json::Member>& members) {
      std::erase_if(members, [](const json::Member& member) { return member.value.is_null(); });
    });
  }
  if (is_recursive) value.each([](json::Value& item) { drop_nulls(item, true); });
}

template <bool is_recursive>
Result squash_nulls(Arguments arguments) {
  Result subject = subject_of(arguments);
  if (subject) drop_nulls(*subject, is_recursive);
  return subject;
}

/// The same for objects whose members differ only in order.
void append_signature(const json::Value& value, std::string& signature) {
  if (!value.is_container()) {
    signature += json::serialize(value) + ',';
    return;
  }
  signature += value.array() != nullptr ? '[' : '{';
  if (const json::Object* object = value.object()) {
    std::vector<const json::Member*> members;
    for (const json::Member& member : *object) members.push_back(&member);
    std::ranges::sort(members, {}, &json::Member::name);
    for (const json::Member* member : members) {
      signature += json::serialize(json::Value::string(member->name));
      append_signature(member->value, signature);
    }
  } else {
    value.each([&](const json::Value& element) { append_signature(element, signature); });
  }
  signature += ']';
}

Result squash_duplicates(Arguments arguments) {
  if (!is_list(arguments)) return subject_of(arguments);
  json::Array distinct;
  std::unordered_set<std::string> seen;
  for (const json::Value* value : flatten_arguments(arguments)) {
    std::string signature;
    append_signature(*value, signature);
    if (seen.insert(std::move(signature)).second) distinct.push_back(*value);
  }
  return json::Value(std::move(distinct));
}

template <bool takes_null, bool takes_others>
Result first_if(Arguments arguments) {
  if (arguments.empty() || !(arguments[0]->is_null() ? takes_null : takes_others)) return std::nullopt;
  return *arguments[0];
}

constexpr auto functions = std::to_array<Function>({
    {"size", size},
    {"firstElement", [](Arguments arguments) { return element(arguments, 0); }},
    {"lastElement", [](Arguments arguments) { return element(arguments, -1); }},
    {"elementAt", element_at},
    {"toList", to_list},
    {"sort", sort},
    {"squashNulls", squash_nulls<false>},
    {"recursivelySquashNulls", squash_nulls<true>},
    {"squashDuplicates", squash_duplicates},
    {"isPresent", first_if<true, true>},
    {"notNull", first_if<false, true>},
    {"isNull", first_if<true, false>},
    {"noop", first_if<false, false>},
});

}  // namespace

std::span<const Function> list_functions() { return functions; }

}  // namespace sluice::json_module::jolt
