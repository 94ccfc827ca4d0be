#include <algorithm>

#include <sluice/flows/records/json_values.hpp>

namespace sluice::records {

Value view_json(const json::Value& value, Arena& arena) {
  if (const json::Array* array = value.array()) {
    const std::span<Value> elements = arena.make<Value>(array->size());
    std::ranges::transform(*array, elements.begin(), [&](const json::Value& item) { return view_json(item, arena); });
    return Value::array(elements);
  }
  if (const json::Object* object = value.object()) {
    const std::span<Member> members = arena.make<Member>(object->size());
    std::ranges::transform(*object, members.begin(), [&](const json::Member& member) {
      return Member{member.name, view_json(member.value, arena)};
    });
    return Value::object(members);
  }
  if (value.is_string()) return Value::string(value.text());
  if (value.is_number()) return Value::number(value.text());
  return value.is_null() ? Value() : Value::boolean(value.is_true());
}

Value from_json(const json::Value& value, Arena& arena) { return arena.keep(view_json(value, arena)); }

json::Value to_json(const Value& value, const ValueFormats& formats) {
  std::string text(value.text());
  json::Array elements;
  json::Object members;
  switch (value.kind()) {
    case Kind::null:
      return {};
    case Kind::boolean:
      return json::Value::boolean(value.is_true());
    case Kind::number:
      return json::Value::number(std::move(text));
    case Kind::string:
      return json::Value::string(std::move(text));
    case Kind::bytes:
      for (const char byte : text) elements.push_back(json::Value::integer(static_cast<std::int8_t>(byte)));
      return json::Value(std::move(elements));
    case Kind::array:
      for (const Value& element : value.elements()) elements.push_back(to_json(element, formats));
      return json::Value(std::move(elements));
    case Kind::object:
      for (const Member& member : value.members()) members[member.name] = to_json(member.value, formats);
      return json::Value(std::move(members));
    default:
      formats.format(value, text);
      return formats.pattern(value.kind()) ? json::Value::string(std::move(text))
                                           : json::Value::number(std::move(text));
  }
}

}  // namespace sluice::records
