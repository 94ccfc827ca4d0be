#include <algorithm>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/records/avro_tags.hpp>
#include <sluice/flows/records/schema.hpp>

namespace sluice::records {
namespace {

bool is_number(const Type& type) { return type.kind >= TypeKind::int32 && type.kind <= TypeKind::decimal; }

std::uint32_t whole_digits(const Type& type) {
  if (type.kind == TypeKind::decimal) return type.precision - type.scale;
  return type.kind == TypeKind::int32 ? 10 : 19;
}

/// Type::compared_as for the values of both.
TypeKind merged_comparison(const Type& one, const Type& other) {
  if (one.compared_as == TypeKind::unknown && other.compared_as == TypeKind::unknown) return TypeKind::unknown;
  const auto compared = [](const Type& type) {
    return type.compared_as != TypeKind::unknown ? type.compared_as : type.kind;
  };
  const TypeKind narrow = std::min(compared(one), compared(other));
  const TypeKind wide = std::max(compared(one), compared(other));
  if (narrow == wide || narrow == TypeKind::unknown) return wide;
  if (narrow < TypeKind::int32 || wide > TypeKind::decimal) return TypeKind::choice;
  return std::min(wide, TypeKind::float64);
}

/// Widens types in place, and notes whether any had to change.
class TypeWidener {
 public:
  SchemaPtr widen(const SchemaPtr& one, const SchemaPtr& other) {
    const std::string& text = one->label().avro_text;
    if (one == other || (!text.empty() && text == other->label().avro_text)) return one;
    if (++depth_ > max_depth || ++visits_ > max_fields) throw Error("the schemas are too deep to be merged");
    const std::size_t changes_before = changes_;
    std::vector<Field> fields = one->fields();
    for (Field& field : fields) {
      if (!other->find(field.name)) allow_null(field.type);
    }
    for (const Field& field : other->fields()) {
      if (const std::optional<std::size_t> index = one->find(field.name)) {
        widen(fields[*index].type, field.type);
      } else {
        fields.push_back(field);
        fields.back().type.is_nullable = true;
        ++changes_;
      }
    }
    --depth_;
    if (changes_ == changes_before) return one;
    Schema::Label label = one->label();
    label.avro_text = label.registered_name = "";
    return std::make_shared<Schema>(std::move(fields), std::move(label));
  }

  void widen(Type& type, const Type& other) {
    if (other.is_nullable) allow_null(type);
    if (other.kind == TypeKind::unknown) return;
    if (type.kind == TypeKind::unknown) return replace(type, other);
    const TypeKind compared_as = merged_comparison(type, other);
    if (other.kind == TypeKind::choice) {
      for (const Type& option : other.items) add_option(type, option);
    } else {
      add_option(type, other);
    }
    type.compared_as = compared_as;
  }

 private:
  void allow_null(Type& type) { changes_ += std::exchange(type.is_nullable, true) ? 0 : 1; }

  void replace(Type& type, Type other) {
    other.is_nullable = type.is_nullable;
    type = std::move(other);
    ++changes_;
  }

  void add_option(Type& type, const Type& other) {
    if (type.kind != TypeKind::choice) {
      if (absorb(type, other)) return;
      replace(type, {.kind = TypeKind::choice, .items = {type}});
    }
    // A union may have several records or numeric types. A new type is merged into the option of its own kind first.
    const AvroTag tag = avro_tag_of(other);
    const auto same = std::ranges::find(type.items, tag, [](const Type& option) { return avro_tag_of(option); });
    if (tag != AvroTag::none && same != type.items.end() && absorb(*same, other)) return;
    if (std::ranges::any_of(type.items, [&](Type& option) { return absorb(option, other); })) return;
    type.items.push_back(other);
    ++changes_;
  }

  /// Returns false if no single type can hold both, so that a choice is needed.
  bool absorb(Type& type, const Type& other) {
    if (is_number(type) && is_number(other)) return absorb_number(type, other);
    if (type.kind != other.kind || type.size != other.size || type.symbols != other.symbols) return false;
    if (type.kind == TypeKind::record) type.record = widen(type.record, other.record);
    if (!type.items.empty()) widen(type.items.front(), other.items.front());
    if (other.scale > type.scale) replace(type, other);
    return true;
  }

  bool absorb_number(Type& type, const Type& other) {
    const auto [narrow, wide] = std::minmax(type.kind, other.kind);
    if (wide == TypeKind::decimal) {
      if (narrow == TypeKind::float32 || narrow == TypeKind::float64) return false;
      const std::uint32_t scale = std::max(type.scale, other.scale);
      const std::uint32_t precision = std::max(whole_digits(type), whole_digits(other)) + scale;
      if (precision != type.precision) replace(type, {.kind = wide, .precision = precision, .scale = scale});
    } else if (narrow != wide) {
      // A double cannot hold every long.
      if (narrow == TypeKind::int64) return false;
      const TypeKind kind = wide == TypeKind::float32 ? TypeKind::float64 : wide;
      if (kind != type.kind) replace(type, {.kind = kind, .is_inferred = true});
    }
    return true;
  }

  std::size_t changes_ = 0;
  std::size_t depth_ = 0;
  std::size_t visits_ = 0;
};

}  // namespace

Type merge(const Type& one, const Type& other) {
  Type type = one;
  TypeWidener().widen(type, other);
  return type;
}

SchemaPtr merge(const SchemaPtr& one, const SchemaPtr& other) { return TypeWidener().widen(one, other); }

}  // namespace sluice::records
