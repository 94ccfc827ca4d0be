#include <algorithm>

#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/value_pool.hpp>
#include <sluice/flows/records/json_values.hpp>

namespace sluice::records {
namespace {

void build(const Value& value, const ValueFormats& formats, json::Value& place, json::ValuePool& pool) {
  switch (value.kind()) {
    case Kind::null:
      return pool.make(place, json::Kind::null);
    case Kind::boolean:
      return pool.make(place, json::Kind::boolean, value.is_true() ? "true" : "false");
    case Kind::number:
      return pool.make(place, json::Kind::number, value.text());
    case Kind::string:
      return pool.make(place, json::Kind::string, value.text());
    case Kind::bytes:
      pool.make(place, json::Kind::array);
      for (const char byte : value.text())
        place.array()->push_back(json::Value::integer(static_cast<std::int8_t>(byte)));
      return;
    case Kind::array:
      pool.make(place, json::Kind::array);
      for (const Value& element : value.elements()) build(element, formats, place.array()->emplace_back(), pool);
      return;
    case Kind::object:
      pool.make(place, json::Kind::object);
      for (const Member& member : value.members()) {
        build(member.value, formats, pool.member(*place.object(), member.name), pool);
      }
      return;
    default:
      std::string text(value.text());
      formats.format(value, text);
      pool.make(place, formats.pattern(value.kind()) ? json::Kind::string : json::Kind::number, text);
  }
}

}  // namespace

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
  json::Value tree;
  build(value, formats, tree, json::ValuePool::of_this_thread());
  return tree;
}

void write_json(const Value& value, const ValueFormats& formats, json::JsonWriter& writer) {
  switch (value.kind()) {
    case Kind::null:
      return writer.literal("null");
    case Kind::boolean:
    case Kind::number:
      return writer.literal(value.text());
    case Kind::string:
      return writer.string(value.text());
    case Kind::array:
      writer.begin_array();
      for (const Value& element : value.elements()) write_json(element, formats, writer);
      return writer.end_array();
    case Kind::object:
      writer.begin_object();
      for (const Member& member : value.members()) {
        writer.key(member.name);
        write_json(member.value, formats, writer);
      }
      return writer.end_object();
    default:
      json::write(to_json(value, formats), writer);
  }
}

}  // namespace sluice::records
