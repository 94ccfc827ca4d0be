#pragma once

// Avro's binary encoding is done here and not by the Avro C library, which reads and writes container files only
// through a FILE, and knows no logical types: it would drop dates and decimals from a schema that it embeds.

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

/// How a value lies in bytes. A Type does not tell all of that: it forgets where in a union null stands.
struct LayoutNode {
  const records::Type* type = nullptr;  ///< null for Avro's `null`
  bool is_union = false;
  std::vector<const LayoutNode*> parts;  ///< a union's options, a record's fields, or an array's or a map's item
};

/// A schema with the shapes of its values. Immutable.
class Layout {
 public:
  /// From Avro's JSON. Throws Error.
  explicit Layout(std::string_view text);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  const records::SchemaPtr& schema() const { return top_type_.record; }
  const LayoutNode& top() const { return *top_; }

 private:
  const LayoutNode* shape_of(const json::Value& stated, const records::Type& type);

  records::Type top_type_;
  std::deque<LayoutNode> shapes_;
  std::map<const records::Schema*, const LayoutNode*> records_;
  const LayoutNode* top_;
};

}  // namespace sluice::formats::avro
