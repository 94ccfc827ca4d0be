#include <algorithm>
#include <array>

#include <sluice/flows/formats/avro/layout.hpp>
#include <sluice/flows/json/reader.hpp>

namespace sluice::formats::avro {
namespace {

/// Avro lets any type be wrapped as `{"type": ...}`.
const json::Value* unwrapped(const json::Value* stated) {
  constexpr auto definitions = std::to_array<std::string_view>({"record", "error", "enum", "fixed", "array", "map"});
  const json::Value* inner = stated->find("type");
  const bool is_wrapper = inner != nullptr && std::ranges::count(definitions, inner->text()) == 0;
  return is_wrapper ? unwrapped(inner) : stated;
}

bool is_null(const json::Value& stated) { return unwrapped(&stated)->text() == "null"; }

}  // namespace

Layout::Layout(std::string_view text)
    : top_type_{.kind = records::TypeKind::record, .is_nullable = false, .record = records::parse_avro_schema(text)},
      top_(node_of(json::parse(text, {.allows_comments = true}), top_type_)) {}

// The schema parser has already accepted the text. This walks it in the same order, so it meets each record first at
// its definition.
const LayoutNode* Layout::node_of(const json::Value& stated, const records::Type& type) {
  const json::Value& value = *unwrapped(&stated);
  if (is_null(value)) return &nodes_.emplace_back();
  if (value.is_string() && type.kind == records::TypeKind::record) return records_.at(type.record.get());

  LayoutNode& node = nodes_.emplace_back(LayoutNode{.type = &type, .is_union = value.array() != nullptr});
  if (node.is_union) {
    std::size_t next = 0;
    for (const json::Value& option : *value.array()) {
      if (unwrapped(&option)->array() != nullptr) throw Error("the Avro schema is not valid: a union holds another");
      const bool is_item = type.kind == records::TypeKind::choice && !is_null(option);
      node.parts.push_back(node_of(option, is_item ? type.items.at(next++) : type));
    }
  } else if (type.kind == records::TypeKind::record) {
    records_[type.record.get()] = &node;
    for (const json::Value& field : *value.find("fields")->array()) {
      node.parts.push_back(node_of(*field.find("type"), type.record->fields().at(node.parts.size()).type));
    }
  } else if (type.kind == records::TypeKind::array || type.kind == records::TypeKind::map) {
    node.parts.push_back(
        node_of(*value.find(type.kind == records::TypeKind::map ? "values" : "items"), type.items.front()));
  }
  return &node;
}

}  // namespace sluice::formats::avro
