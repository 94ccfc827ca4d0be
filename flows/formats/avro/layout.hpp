#pragma once

// An Avro schema, compiled for the encoder and the decoder.
//
// Sluice implements Avro's binary encoding itself. The Avro C library reads and writes container files only through a
// FILE, and has no logical types, so it would drop dates and decimals from a schema that it embeds.

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/records/schema.hpp>

namespace sluice::json {
class Value;
}

namespace sluice::formats::avro {

/// How one type is encoded. A records::Type is not enough, since it does not say which branch of a union is null.
struct LayoutNode {
  const records::Type* type = nullptr;  ///< null for Avro's `null`
  bool is_union = false;
  std::vector<const LayoutNode*> parts;  ///< a union's options, a record's fields, or an array's or a map's item
};

/// A schema with a LayoutNode for each of its types. Immutable.
class Layout {
 public:
  /// From Avro's JSON. Throws Error.
  explicit Layout(std::string_view text);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  const records::SchemaPtr& schema() const { return top_type_.record; }
  const LayoutNode& top() const { return *top_; }

 private:
  const LayoutNode* node_of(const json::Value& stated, const records::Type& type);

  records::Type top_type_;
  std::deque<LayoutNode> nodes_;
  std::map<const records::Schema*, const LayoutNode*> records_;
  const LayoutNode* top_;
};

}  // namespace sluice::formats::avro
