#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/records/avro_tags.hpp>
#include <sluice/flows/records/schema.hpp>

namespace sluice::records {
namespace {

constexpr std::int64_t max_precision = 10'000;

struct Spelling {
  std::string_view name;
  TypeKind kind;
  TypeKind base = TypeKind::unknown;  ///< that a logical type must be based on
  std::uint32_t scale = 0;
};

constexpr auto primitives = std::to_array<Spelling>({{"null", TypeKind::unknown},
                                                     {"boolean", TypeKind::boolean},
                                                     {"int", TypeKind::int32},
                                                     {"long", TypeKind::int64},
                                                     {"float", TypeKind::float32},
                                                     {"double", TypeKind::float64},
                                                     {"bytes", TypeKind::bytes},
                                                     {"string", TypeKind::string}});

constexpr auto logical_types = std::to_array<Spelling>({{"decimal", TypeKind::decimal, TypeKind::bytes},
                                                        {"decimal", TypeKind::decimal, TypeKind::fixed},
                                                        {"uuid", TypeKind::uuid, TypeKind::string},
                                                        {"date", TypeKind::date, TypeKind::int32},
                                                        {"time-millis", TypeKind::time, TypeKind::int32, 3},
                                                        {"time-micros", TypeKind::time, TypeKind::int64, 6},
                                                        {"timestamp-millis", TypeKind::timestamp, TypeKind::int64, 3},
                                                        {"timestamp-micros", TypeKind::timestamp, TypeKind::int64, 6},
                                                        {"timestamp-nanos", TypeKind::timestamp, TypeKind::int64, 9}});

const json::Value& member(const json::Value& object, std::string_view name, json::Kind kind) {
  const json::Value* value = object.find(name);
  if (value == nullptr || value->kind() != kind) throw Error("\"{}\" must be {}", name, json::describe(kind));
  return *value;
}

const json::Value& member(const json::Value& object, std::string_view name) {
  if (const json::Value* value = object.find(name)) return *value;
  throw Error("\"{}\" is missing", name);
}

std::uint32_t count(const json::Value& object, std::string_view name, std::int64_t least, std::int64_t most) {
  const std::optional<std::int64_t> number = member(object, name).to_integer();
  if (number < least || number > most) throw Error("\"{}\" must be a whole number from {} to {}", name, least, most);
  return static_cast<std::uint32_t>(number.value_or(0));
}

std::vector<std::string> strings(const json::Value& object, std::string_view name) {
  std::vector<std::string> texts;
  member(object, name, json::Kind::array).each([&](const json::Value& item) { texts.emplace_back(item.text()); });
  return texts;
}

void apply_decimal(const json::Value& object, Type& type) {
  const auto whole = [&](std::string_view name) {
    const json::Value* stated = object.find(name);
    return stated != nullptr ? stated->to_integer().value_or(-1) : 0;
  };
  const std::int64_t precision = whole("precision");
  const std::int64_t scale = whole("scale");
  const bool fits =
      type.kind != TypeKind::fixed || static_cast<double>(precision) <= (8.0 * type.size - 1) * std::log10(2.0);
  if (precision < 1 || scale < 0 || scale > precision || !fits) return;
  type.kind = TypeKind::decimal;
  type.precision = count(object, "precision", 1, max_precision);
  type.scale = static_cast<std::uint32_t>(scale);
}

/// As Avro's specification says, a logical type that is unknown, invalid or on the wrong base is ignored.
void apply_logical_type(const json::Value& object, Type& type) {
  const json::Value* name = object.find("logicalType");
  const auto* const found = std::ranges::find_if(logical_types, [&](const Spelling& spelling) {
    return name != nullptr && spelling.name == name->text() && spelling.base == type.kind;
  });
  if (found == logical_types.end()) return;
  if (found->kind == TypeKind::decimal) return apply_decimal(object, type);
  type.kind = found->kind;
  type.scale = found->scale;
}

}  // namespace

class AvroSchemaParser {
 public:
  AvroSchemaParser(std::string_view text, std::string_view registered_name)
      : text_(text), registered_name_(registered_name) {}

  SchemaPtr parse() {
    const json::Value root = json::parse(text_, {.allows_comments = true});
    Type top = type(root, "");
    const auto names = std::views::keys(known_);
    clashing_ = avro_tags_for_clashes({names.begin(), names.end()});
    if (!clashing_.empty()) {
      known_.clear();
      field_count_ = 0;
      top = type(root, "");
    }
    if (top.kind != TypeKind::record) throw Error("it must describe a record, and not {}", describe(top));
    return top.record;
  }

  const std::string& current_field() const { return field_; }

 private:
  Type type(const json::Value& value, const std::string& space) {
    if (value.is_string()) return named(value.text(), space);
    if (value.array() != nullptr) return choice(*value.array(), space);
    const json::Value& inner = member(value, "type");
    const std::string_view name = inner.text();
    if (name == "record" || name == "error") return record(value, space);
    if (name == "enum" || name == "fixed") return scalar_with_name(value, space);
    if (name == "array" || name == "map") {
      return {.kind = name == "map" ? TypeKind::map : TypeKind::array,
              .is_nullable = false,
              .items = {type(member(value, name == "map" ? "values" : "items"), space)}};
    }
    Type base = type(inner, space);
    apply_logical_type(value, base);
    return base;
  }

  Type named(std::string_view name, const std::string& space) const {
    if (const auto* const found = std::ranges::find(primitives, name, &Spelling::name); found != primitives.end()) {
      return {.kind = found->kind, .is_nullable = found->kind == TypeKind::unknown};
    }
    auto found = known_.find(fmt::format("{}.{}", space, name));
    if (found == known_.end()) found = known_.find(name);
    if (found == known_.end()) throw Error("there is no type {}; {}", quote(name), suggest(name, names_of(primitives)));
    return found->second;
  }

  Type choice(const json::Array& options, const std::string& space) {
    Type result{.kind = TypeKind::choice, .is_nullable = false};
    for (const json::Value& option : options) {
      Type one = type(option, space);
      if (option.array() != nullptr || one.kind == TypeKind::choice) throw Error("a union cannot hold another");
      result.is_nullable = result.is_nullable || one.is_nullable;
      if (one.kind != TypeKind::unknown) result.items.push_back(std::move(one));
    }
    if (result.items.size() > 1) return result;
    Type only = result.items.empty() ? Type() : std::move(result.items.front());
    only.is_nullable = result.is_nullable;
    return only;
  }

  static Schema::Label label_of(const json::Value& object, const std::string& outer_space) {
    const std::string name(member(object, "name", json::Kind::string).text());
    if (const std::size_t dot = name.rfind('.'); dot != std::string::npos) {
      return {.name = name.substr(dot + 1), .space = name.substr(0, dot)};
    }
    const json::Value* space = object.find("namespace");
    return {.name = name, .space = space != nullptr && space->is_string() ? std::string(space->text()) : outer_space};
  }

  static std::string full_name(const Schema::Label& label) {
    return label.space.empty() ? label.name : label.space + "." + label.name;
  }

  Type& declare(const std::string& name, const json::Value& object, Type type) {
    type.avro_tags = avro_tags_of_name(name);
    if (const auto own = clashing_.find(name); own != clashing_.end()) {
      type.avro_tags.insert(type.avro_tags.begin(), own->second);
    }
    if (const json::Value* aliases = object.find("aliases")) {
      aliases->each([&](const json::Value& alias) {
        std::ranges::copy(avro_tags_of_name(alias.text()), std::back_inserter(type.avro_tags));
      });
    }
    const auto [entry, is_new] = known_.emplace(name, std::move(type));
    if (!is_new) throw Error("two types are named {}", quote(name));
    return entry->second;
  }

  Type scalar_with_name(const json::Value& object, const std::string& space) {
    Type result{.kind = TypeKind::fixed, .is_nullable = false, .name = full_name(label_of(object, space))};
    if (member(object, "type").text() == "enum") {
      result.kind = TypeKind::enumeration;
      result.symbols = strings(object, "symbols");
      if (const json::Value* preset = object.find("default")) result.default_symbol = preset->text();
    } else {
      result.size = count(object, "size", 0, static_cast<std::int64_t>(max_record_size.bytes));
      apply_logical_type(object, result);
    }
    return declare(result.name, object, result);
  }

  Type record(const json::Value& object, const std::string& outer_space) {
    Schema::Label label = label_of(object, outer_space);
    if (known_.empty()) {
      label.avro_text = text_;
      label.registered_name = registered_name_;
    }
    const auto schema = std::make_shared<Schema>(std::vector<Field>(), label);
    // Its own fields refer to it without owning it, or it would never be freed.
    Type& result = declare(full_name(label), object,
                           {.kind = TypeKind::record, .is_nullable = false, .record = {SchemaPtr(), schema.get()}});
    std::vector<Field> fields;
    for (const json::Value& stated : *member(object, "fields", json::Kind::array).array()) {
      if (++field_count_ > max_fields) throw Error("it has more than {} fields", max_fields);
      Field& field = fields.emplace_back();
      field_ = field.name = member(stated, "name", json::Kind::string).text();
      field.type = type(member(stated, "type"), label.space);
      if (stated.find("aliases") != nullptr) field.aliases = strings(stated, "aliases");
      if (const json::Value* preset = stated.find("default")) field.default_json = json::serialize(*preset);
      field_.clear();
    }
    schema->define(std::move(fields));
    result.record = schema;
    return result;
  }

  std::string_view text_;
  std::string_view registered_name_;
  std::map<std::string, Type, std::less<>> known_;
  std::map<std::string, AvroTag, std::less<>> clashing_;  ///< known after a first pass
  std::size_t field_count_ = 0;
  std::string field_;
};

SchemaPtr parse_avro_schema(std::string_view text, std::string_view registered_name) {
  AvroSchemaParser parser(text, registered_name);
  try {
    return parser.parse();
  } catch (const Error& error) {
    const std::string& field = parser.current_field();
    throw Error("the Avro schema is not valid{}: {}", field.empty() ? "" : " at the field " + quote(field),
                error.what());
  }
}

}  // namespace sluice::records
