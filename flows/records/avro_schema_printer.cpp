#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <sluice/flows/error.hpp>
#include <sluice/flows/json_writer.hpp>
#include <sluice/flows/records/schema.hpp>

namespace sluice::records {
namespace {

class AvroSchemaPrinter {
 public:
  std::string print(const Schema& schema) {
    record(schema, true);
    return out_.take();
  }

 private:
  void text(std::string_view key, std::string_view value) {
    out_.key(key);
    out_.string(value);
  }

  void number(std::string_view key, std::uint32_t value) {
    out_.key(key);
    out_.literal(std::to_string(value));
  }

  void open(std::string_view type) {
    out_.begin_object();
    text("type", type);
  }

  void logical(std::string_view base, std::string_view name) {
    open(base);
    text("logicalType", name);
    out_.end_object();
  }

  void list(std::string_view key, const std::vector<std::string>& texts) {
    out_.key(key);
    out_.begin_array();
    for (const std::string& item : texts) out_.string(item);
    out_.end_array();
  }

  /// Avro lets a name be defined only once.
  std::string unused(const std::string& name) {
    std::string result = name;
    while (!names_.insert(result).second) result = name + std::to_string(++suffixes_[name] + 1);
    return result;
  }

  void record(const Schema& schema, bool is_top) {
    if (const auto known = printed_.find(&schema); known != printed_.end()) return out_.string(known->second);
    const Schema::Label& label = schema.label();
    const std::string name = printed_[&schema] = unused(label.name);
    open("record");
    text("name", name);
    // Nested records take the same namespace, so that a bare name always finds them.
    if (is_top && !label.space.empty()) text("namespace", label.space);
    out_.key("fields");
    out_.begin_array();
    for (const Field& field : schema.fields()) {
      out_.begin_object();
      text("name", field.name);
      out_.key("type");
      type(field.type, field.default_json == "null");
      if (field.default_json) {
        out_.key("default");
        out_.embed(*field.default_json);
      }
      if (!field.aliases.empty()) list("aliases", field.aliases);
      out_.end_object();
    }
    out_.end_array();
    out_.end_object();
  }

  /// A default must be of a union's first option.
  void type(const Type& type, bool is_null_first = false) {
    if (type.kind != TypeKind::choice && !type.is_nullable) return option(type);
    out_.begin_array();
    if (type.is_nullable && is_null_first) out_.string("null");
    for (const Type& one : type.kind == TypeKind::choice ? std::span(type.items) : std::span(&type, 1)) option(one);
    if (type.is_nullable && !is_null_first) out_.string("null");
    out_.end_array();
  }

  void option(const Type& one) {
    constexpr auto primitives = std::to_array<std::string_view>(
        {"string", "boolean", "int", "long", "float", "double", "", "string", "", "", "bytes"});
    const std::string_view unit = one.scale == 9 ? "nanos" : (one.scale == 6 ? "micros" : "millis");
    switch (one.kind) {
      case TypeKind::uuid:
        return logical("string", "uuid");
      case TypeKind::date:
        return logical("int", "date");
      case TypeKind::time:
        return one.scale > 3 ? logical("long", "time-micros") : logical("int", "time-millis");
      case TypeKind::timestamp:
        return logical("long", fmt::format("timestamp-{}", unit));
      case TypeKind::record:
        return record(*one.record, false);
      case TypeKind::enumeration:
        open("enum");
        text("name", unused(one.name.empty() ? "enumType" : one.name));
        list("symbols", one.symbols);
        return out_.end_object();
      case TypeKind::decimal:
      case TypeKind::fixed:
        return sized(one);
      case TypeKind::array:
      case TypeKind::map:
        open(one.kind == TypeKind::map ? "map" : "array");
        out_.key(one.kind == TypeKind::map ? "values" : "items");
        type(one.items.at(0));
        return out_.end_object();
      default:
        return out_.string(primitives.at(static_cast<std::size_t>(one.kind)));
    }
  }

  void sized(const Type& one) {
    const bool is_fixed = one.kind == TypeKind::fixed || one.size > 0;
    open(is_fixed ? "fixed" : "bytes");
    if (is_fixed) {
      text("name", unused(one.name.empty() ? "fixedType" : one.name));
      number("size", one.size);
    }
    if (one.kind == TypeKind::decimal) {
      text("logicalType", "decimal");
      number("precision", one.precision);
      number("scale", one.scale);
    }
    out_.end_object();
  }

  JsonWriter out_;
  std::map<const Schema*, std::string> printed_;
  std::set<std::string> names_;
  std::map<std::string, std::size_t> suffixes_;
};

}  // namespace

std::string to_avro_text(const Schema& schema) {
  return schema.label().avro_text.empty() ? AvroSchemaPrinter().print(schema) : schema.label().avro_text;
}

}  // namespace sluice::records
