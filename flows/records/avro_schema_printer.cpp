#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/records/schema.hpp>

namespace sluice::records {
namespace {

class AvroSchemaPrinter {
 public:
  std::string print(const Schema& schema) {
    record(schema, schema.label().space);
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

  static std::string full_name(const std::string& space, const std::string& name) {
    return space.empty() ? name : space + "." + name;
  }

  static std::string space_of(const std::string& full_name) {
    return full_name.substr(0, full_name.find('.') == std::string::npos ? 0 : full_name.rfind('.'));
  }

  /// Opens the definition of a named type, and returns its full name. Avro lets a name be defined only once.
  std::string define(std::string_view type, const std::string& wanted) {
    std::string name = wanted;
    while (!names_.insert(name).second) name = wanted + std::to_string(++suffixes_[wanted] + 1);
    open(type);
    text("name", name.substr(name.rfind('.') + 1));
    if (space_of(name) != space_) text("namespace", space_of(name));
    return name;
  }

  void refer(const std::string& name) {
    out_.string(space_of(name) == space_ ? name.substr(name.rfind('.') + 1) : name);
  }

  /// For an enum or a `fixed`. Returns false if it has only referred to an earlier definition.
  bool define_scalar(std::string_view type, const Type& one) {
    const auto key = std::tuple(one.name, one.symbols, one.size, one.precision, one.scale);
    if (const auto known = scalars_.find(key); known != scalars_.end()) {
      refer(known->second);
      return false;
    }
    scalars_[key] = define(type, one.name.empty() ? full_name(space_, fmt::format("{}Type", type)) : one.name);
    return true;
  }

  void record(const Schema& schema, const std::string& space) {
    if (const auto known = records_.find(&schema); known != records_.end()) return refer(known->second);
    records_[&schema] = define("record", full_name(space, schema.label().name));
    const std::string outer_space = std::exchange(space_, space);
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
    space_ = outer_space;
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
        // An inferred record takes the namespace around it.
        return record(*one.record, std::string(one.avro_tags.empty() ? space_ : one.record->label().space));
      case TypeKind::enumeration:
        if (!define_scalar("enum", one)) return;
        list("symbols", one.symbols);
        if (one.default_symbol) text("default", *one.default_symbol);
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
    if (one.kind == TypeKind::fixed || one.size > 0) {
      if (!define_scalar("fixed", one)) return;
      number("size", one.size);
    } else {
      open("bytes");
    }
    if (one.kind == TypeKind::decimal) {
      text("logicalType", "decimal");
      number("precision", one.precision);
      number("scale", one.scale);
    }
    out_.end_object();
  }

  json::JsonWriter out_;
  std::string space_;  ///< of the record that is open
  std::map<const Schema*, std::string> records_;
  std::map<std::tuple<std::string, std::vector<std::string>, std::uint32_t, std::uint32_t, std::uint32_t>, std::string>
      scalars_;
  std::set<std::string> names_;
  std::map<std::string, std::size_t> suffixes_;
};

}  // namespace

std::string to_avro_text(const Schema& schema) {
  return schema.label().avro_text.empty() ? AvroSchemaPrinter().print(schema) : schema.label().avro_text;
}

}  // namespace sluice::records
