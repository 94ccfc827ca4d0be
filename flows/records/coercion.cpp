#include <algorithm>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/records/avro_tags.hpp>
#include <sluice/flows/records/cell_syntax.hpp>
#include <sluice/flows/records/scalar_coercion.hpp>

namespace sluice::records {
namespace {

bool is_scalar(const Type& type) { return type.kind < TypeKind::array; }
bool is_temporal_type(const Type& type) { return type.kind >= TypeKind::date && type.kind <= TypeKind::timestamp; }

/// Whether the value is blank text for a type that cannot hold text. It then counts as null.
bool is_blank_for(const Coercion& coercion, const Type& type, const Value& value) {
  if (value.kind() != Kind::string || !is_blank(value.text()) || coercion.attempt(type, value)) return false;
  const auto takes_blanks = [](const Type& one) { return kind_of(one.kind) == Kind::number || is_temporal_type(one); };
  return coercion.is_textual || takes_blanks(type) ||
         (type.kind == TypeKind::choice && std::ranges::any_of(type.items, takes_blanks));
}

bool has_other_members(const Type& type, const Value& value) {
  return type.kind == TypeKind::record &&
         std::ranges::any_of(value.members(), [&](const Member& member) { return !type.record->find(member.name); });
}

Value to_member(const Coercion& coercion, const Type& type, std::string_view name, const Value& value) {
  try {
    return coercion.to(type, value);
  } catch (const CoercionError& inner) {
    throw CoercionError(fmt::format("/{}{}", name, inner.path()), inner.problem());
  }
}

Value to_array(const Coercion& coercion, const Type& item, const Value& value) {
  const std::span<Value> elements = coercion.arena.make<Value>(value.elements().size());
  for (std::size_t index = 0; index < elements.size(); ++index) {
    try {
      elements[index] = coercion.to(item, value.elements()[index]);
    } catch (const CoercionError& inner) {
      throw CoercionError(fmt::format("[{}]{}", index, inner.path()), inner.problem());
    }
  }
  return Value::array(elements);
}

Value to_map(const Coercion& coercion, const Type& item, const Value& value) {
  const std::span<Member> members = coercion.arena.make<Member>(value.members().size());
  std::ranges::transform(value.members(), members.begin(), [&](const Member& member) {
    return Member{member.name, to_member(coercion, item, member.name, member.value)};
  });
  return Value::object(members);
}

bool is_named_record(const Type& type) { return type.record && !type.avro_tags.empty(); }

/// When a value has none of a union's types, floats and strings are tried last: a float may round it, and a string
/// accepts anything.
constexpr int last_rank = 2;
int rank_as_fallback(const Type& option) {
  if (option.kind == TypeKind::string) return last_rank;
  return option.kind == TypeKind::float32 ? 1 : 0;
}

std::optional<Value> to_choice(const Coercion& coercion, const Type& type, const Value& value) {
  if (value.is_container()) {
    if (const Type* own = avro_branch_for(type, value)) return coercion.to(*own, value);
    // Choosing among named records by their fields could turn one kind of record into another.
    if (is_of_named_type(value) && std::ranges::count_if(type.items, is_named_record) > 1) {
      if (coercion.is_lenient) return value;
      throw CoercionError("",
                          "its union has no record of the name that it was written with: add that name, or an alias");
    }
  }
  if (coercion.is_textual && value.kind() == Kind::string) {
    for (const Type& option : type.items) {
      const Kind kind = kind_of(option.kind);
      if (kind == Kind::string || kind == Kind::bytes) continue;
      const std::optional<Value> result = coercion.attempt(option, value);
      if (result && (result->is_temporal() || result->text() == value.text())) return result;
    }
  }
  if (const Type* option = option_for(type, value)) return coercion.to(*option, value);
  for (int rank = 0; rank <= last_rank; ++rank) {
    for (const Type& option : type.items) {
      if (rank_as_fallback(option) != rank) continue;
      if (const std::optional<Value> result = coercion.attempt(option, value)) return result;
    }
  }
  return std::nullopt;
}

std::optional<Value> to_option(const Coercion& coercion, const Type& type, const Value& value) {
  if (is_scalar(type)) return to_scalar(type, value, coercion);
  if (value.kind() != kind_of(type.kind)) return std::nullopt;
  if (type.kind == TypeKind::record) return coercion.to(*type.record, value);
  const Type& item = type.items.front();
  return type.kind == TypeKind::array ? to_array(coercion, item, value) : to_map(coercion, item, value);
}

/// Nothing if the value itself does not fit. Throws CoercionError if one within it does not.
std::optional<Value> convert(const Coercion& coercion, const Type& type, const Value& value) {
  if (value.is_null()) return value;
  if (type.kind == TypeKind::choice) return to_choice(coercion, type, value);
  if (value.avro_tag() == AvroTag::none) return to_option(coercion, type, value);
  const std::optional<Value> result = to_option(coercion, type, value);
  return result ? std::optional(result->with_avro_tag(avro_tag_of(type))) : std::nullopt;
}

bool is_of_record(const Schema& schema, const Value& object) {
  std::vector<const Value*> values;
  schema.align(object, values);
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Field& field = schema.fields()[index];
    if (values[index] != nullptr ? !is_of(field.type, *values[index])
                                 : !field.type.is_nullable && !field.default_json) {
      return false;
    }
  }
  return true;
}

}  // namespace

Value Coercion::to(const Type& type, const Value& value) const {
  if (const std::optional<Value> result = convert(*this, type, value)) return *result;
  if (type.is_nullable && is_blank_for(*this, type, value)) return {};
  if (is_lenient) return value;
  throw CoercionError("", why_not(type, value));
}

std::string Coercion::why_not(const Type& type, const Value& value) const {
  std::string buffer;
  std::string problem = fmt::format("{} is not {}", quote(to_text(value, formats, buffer)), describe(type));
  if (is_temporal_type(type)) {
    const char* const name =
        type.kind == TypeKind::date ? "Date" : (type.kind == TypeKind::time ? "Time" : "Timestamp");
    problem += fmt::format("; check the {} Format", name);
  } else if (is_textual && kind_of(type.kind) == Kind::number) {
    problem += formats.numbers.advice(value.text());
  }
  return problem;
}

Value Coercion::to(const Schema& schema, const Value& object) const {
  const std::vector<Field>& fields = schema.fields();
  const std::span<Member> members = arena.make<Member>(fields.size() + (is_lenient ? object.members().size() : 0));
  // First put each member at its field's index. A filled slot has a name that is not null, though it may be empty.
  std::size_t end = fields.size();
  std::size_t guess = 0;
  for (const Member& member : object.members()) {
    if (const std::optional<std::size_t> index = schema.find(member.name, guess)) {
      const std::string& name = fields[*index].name;
      if (members[*index].name.data() == nullptr || member.name == name) members[*index] = {name, member.value};
      guess = *index + 1;
    } else if (is_lenient) {
      members[end++] = member;
    }
  }

  std::size_t count = 0;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (fields[index].default_json && is_blank_for(*this, fields[index].type, members[index].value)) {
      members[index].value = {};
    }
    const Value& given = members[index].value;
    const bool is_given = !given.is_null() || (given.avro_tag() == avro_null_tag && fields[index].type.is_nullable);
    const Value value = is_given ? given : schema.default_of(index);
    if (value.is_null() && members[index].name.data() == nullptr) continue;
    members[count++] = {fields[index].name, to_member(*this, fields[index].type, fields[index].name, value)};
  }
  for (std::size_t index = fields.size(); index < end; ++index) members[count++] = members[index];
  return Value::object(members.first(count));
}

std::optional<Value> Coercion::attempt(const Type& type, const Value& value) const {
  try {
    return convert({formats, arena, false, is_textual}, type, value);
  } catch (const CoercionError&) {
    return std::nullopt;
  }
}

bool is_of(const Type& type, const Value& value) {
  if (value.is_null()) return type.is_nullable;
  if (is_scalar(type)) return is_of_scalar(type, value);
  if (type.kind == TypeKind::choice) return option_for(type, value) != nullptr;
  if (value.kind() != kind_of(type.kind)) return false;
  if (type.kind == TypeKind::record) return is_of_record(*type.record, value);
  const auto fits = [&](const Value& item) { return is_of(type.items.front(), item); };
  return std::ranges::all_of(value.elements(), fits) && std::ranges::all_of(value.members(), fits, &Member::value);
}

const Type* option_for(const Type& type, const Value& value) {
  if (type.kind != TypeKind::choice) return &type;
  if (const Type* own = avro_branch_for(type, value)) {
    if (is_of(*own, value)) return own;
    if (value.is_container()) return nullptr;
  }
  const Type* lossy = nullptr;
  for (const Type& option : type.items) {
    if (!is_of(option, value)) continue;
    const bool may_round = option.kind == TypeKind::float32 || option.kind == TypeKind::float64;
    if (!may_round && !has_other_members(option, value)) return &option;
    if (lossy == nullptr || (option.kind == TypeKind::float64 && lossy->kind == TypeKind::float32)) lossy = &option;
  }
  return lossy;
}

}  // namespace sluice::records
