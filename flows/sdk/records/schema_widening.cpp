#include <algorithm>

#include <sluice/flows/base/short_text.hpp>
#include <sluice/flows/records/avro_tags.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/inference.hpp>
#include <sluice/flows/sdk/records/schema_widening.hpp>

namespace sluice::records {
namespace {

/// No decimal is widened beyond this.
constexpr std::int64_t max_decimal_digits = 1000;

/// The option of a choice that a container from Avro stays in, whatever is set within it.
const Type* own_branch(const Type& type, const Value& value) {
  return type.kind == TypeKind::choice && value.is_container() ? avro_branch_for(type, value) : nullptr;
}

bool covers(const Type& type, const Value& value) {
  if (value.is_null()) return type.is_nullable;
  if (type.kind == TypeKind::unknown) return false;
  if (type.kind == TypeKind::choice) {
    if (const Type* own = own_branch(type, value)) return covers(*own, value);
    return std::ranges::any_of(type.items, [&](const Type& option) { return covers(option, value); });
  }
  if (type.kind == TypeKind::float64 && value.kind() == Kind::number) return true;
  if (!value.is_container()) return is_of(type, value);
  if (type.kind == TypeKind::record) return value.kind() == Kind::object && records::covers(*type.record, value);
  if (type.kind != (value.kind() == Kind::array ? TypeKind::array : TypeKind::map)) return false;
  const auto fits = [&](const Value& item) { return covers(type.items.front(), item); };
  return std::ranges::all_of(value.elements(), fits) && std::ranges::all_of(value.members(), fits, &Member::value);
}

/// The quick answer for most values. If it is false, ask covers().
[[gnu::always_inline]] inline bool plainly_covers(const Type& type, const Value& value) {
  if (value.kind() == Kind::string) return type.kind == TypeKind::string;
  if (value.kind() == Kind::boolean) return type.kind == TypeKind::boolean;
  if (value.kind() != Kind::number) return false;
  if (type.kind == TypeKind::float64) return true;
  const std::size_t safe_digits = type.kind == TypeKind::int32 ? 9 : (type.kind == TypeKind::int64 ? 18 : 0);
  return value.text().size() <= safe_digits &&
         std::ranges::all_of(value.text(), [](char c) { return c >= '0' && c <= '9'; });
}

/// The type without the fields of its records, which it gains again as values have them.
Type without_fields(Type type) {
  for (Type& item : type.items) item = without_fields(std::move(item));
  if (type.record) {
    const Schema::Label& label = type.record->label();
    type.record = std::make_shared<Schema>(std::vector<Field>(), Schema::Label{label.name, label.space});
  }
  return type;
}

/// Makes room in a decimal for a number, and returns whether it could.
bool widen_decimal(Type& type, const Value& value) {
  const std::optional<DecimalNumber> number = type.kind == TypeKind::decimal && value.kind() == Kind::number
                                                  ? DecimalNumber::parse(value.text())
                                                  : std::nullopt;
  if (!number) return false;
  const std::int64_t scale = std::max<std::int64_t>(type.scale, number->fraction_digits());
  const std::int64_t precision = std::max<std::int64_t>(type.precision - type.scale, number->whole_digits()) + scale;
  if (precision > max_decimal_digits) return false;
  type = {.kind = TypeKind::decimal,
          .is_nullable = type.is_nullable,
          .precision = static_cast<std::uint32_t>(precision),
          .scale = static_cast<std::uint32_t>(scale)};
  return true;
}

/// Returns whether it changed the type. `like` is its counterpart in Widening::like, or null.
bool widen(Type& type, const Value& value, bool keeps_types, const Type* like) {
  if (covers(type, value)) return false;
  if (const Type* own = own_branch(type, value)) {
    return widen(type.items[own - type.items.data()], value, keeps_types, nullptr);
  }
  if (type.kind == TypeKind::record && value.kind() == Kind::object) {
    const Widening rules{keeps_types, like != nullptr ? like->record.get() : nullptr};
    const SchemaPtr before = std::exchange(type.record, widened(type.record, value, rules));
    return type.record != before;
  }
  if (value.is_container() && type.kind == (value.kind() == Kind::array ? TypeKind::array : TypeKind::map)) {
    const Type* const like_item = like != nullptr && like->kind == type.kind ? &like->items.front() : nullptr;
    bool is_changed = false;
    const auto admit = [&](const Value& item) {
      is_changed = widen(type.items.front(), item, keeps_types, like_item) || is_changed;
    };
    std::ranges::for_each(value.elements(), admit);
    std::ranges::for_each(value.members(), admit, &Member::value);
    return is_changed;
  }
  if (keeps_types) return false;
  if (widen_decimal(type, value)) return true;
  const auto alone = [](Type one) { return std::make_shared<const Schema>(std::vector<Field>{{"", std::move(one)}}); };
  const SchemaPtr before = alone(type);
  const SchemaPtr after = merge(before, alone(type_of(value)));
  type = after->fields().front().type;
  return after != before;
}

Type type_of_new_field(const Value& value, const Type* like) {
  if (like == nullptr) return type_of(value);
  Type type = without_fields(*like);
  type.is_nullable = true;
  const bool is_same_shape =
      value.kind() == Kind::array
          ? type.kind == TypeKind::array
          : value.kind() == Kind::object && (type.kind == TypeKind::record || type.kind == TypeKind::map);
  if (is_same_shape) widen(type, value, false, like);
  return covers(type, value) ? type : type_of(value);
}

}  // namespace

bool covers(const Schema& schema, const Value& object) {
  const std::vector<Field>& fields = schema.fields();
  std::size_t next = 0;
  return std::ranges::all_of(object.members(), [&](const Member& member) {
    if (next >= fields.size() || !is_same_text(fields[next].name, member.name)) {
      next = schema.find(member.name).value_or(fields.size());
      if (next == fields.size()) return false;
    }
    const Type& type = fields[next++].type;
    return plainly_covers(type, member.value) || covers(type, member.value);
  });
}

SchemaPtr widened(const SchemaPtr& schema, const Value& object, const Widening& rules) {
  if (covers(*schema, object)) return schema;
  std::vector<Field> fields = schema->fields();
  bool is_changed = false;
  for (const Member& member : object.members()) {
    const std::optional<std::size_t> index = schema->find(member.name);
    const std::optional<std::size_t> like_index = rules.like != nullptr ? rules.like->find(member.name) : std::nullopt;
    const Type* const like = like_index ? &rules.like->fields()[*like_index].type : nullptr;
    if (!index) fields.push_back({std::string(member.name), type_of_new_field(member.value, like)});
    is_changed = !index || widen(fields[*index].type, member.value, rules.keeps_types, like) || is_changed;
  }
  if (!is_changed) return schema;
  if (fields.size() > max_fields) throw Error("the records have more than {} different fields", max_fields);
  Schema::Label label = schema->label();
  label.avro_text.clear();
  return std::make_shared<Schema>(std::move(fields), std::move(label));
}

}  // namespace sluice::records
