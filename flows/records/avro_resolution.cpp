#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/json/value.hpp>
#include <sluice/flows/records/avro_decimal.hpp>
#include <sluice/flows/records/avro_resolution.hpp>
#include <sluice/flows/records/avro_tags.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/json_values.hpp>
#include <sluice/flows/records/scalar_coercion.hpp>
#include <sluice/flows/records/value_formats.hpp>

namespace sluice::records {
namespace {

bool is_temporal(const Type& type) { return type.kind >= TypeKind::date && type.kind <= TypeKind::timestamp; }
bool is_whole(const Type& type) { return type.kind == TypeKind::int32 || type.kind == TypeKind::int64; }

/// The primitive type that values of the tag are stored as. Unknown for a named type or a container.
TypeKind primitive_of(AvroTag tag) {
  using enum TypeKind;
  static constexpr auto primitives = std::to_array<std::pair<AvroTag, TypeKind>>({{avro_tag_of(int32), int32},
                                                                                  {avro_tag_of(date), int32},
                                                                                  {avro_tag_of(time, 3), int32},
                                                                                  {avro_tag_of(int64), int64},
                                                                                  {avro_tag_of(time, 6), int64},
                                                                                  {avro_tag_of(timestamp, 3), int64},
                                                                                  {avro_tag_of(timestamp, 6), int64},
                                                                                  {avro_tag_of(timestamp, 9), int64},
                                                                                  {avro_tag_of(float32), float32},
                                                                                  {avro_tag_of(float64), float64},
                                                                                  {avro_tag_of(string), string},
                                                                                  {avro_tag_of(uuid), string},
                                                                                  {avro_tag_of(bytes), bytes},
                                                                                  {avro_tag_of(decimal), bytes}});
  const auto* const found = std::ranges::find(primitives, tag, &std::pair<AvroTag, TypeKind>::first);
  return found != primitives.end() ? found->second : unknown;
}

bool is_promotable(TypeKind from, TypeKind to) {
  if (from == TypeKind::string) return to == TypeKind::bytes;
  if (from == TypeKind::bytes) return to == TypeKind::string;
  // The numbers are declared from the narrowest to the widest.
  return TypeKind::int32 <= from && from < to && to <= TypeKind::float64;
}

/// The option of the value's primitive type, or else the first that it can be promoted to, whatever the value is.
const Type* matching_option(const Type& choice, const Value& value) {
  const TypeKind written = primitive_of(value.avro_tag());
  if (written == TypeKind::unknown) return nullptr;
  const Type* promoted = nullptr;
  for (const Type& option : choice.items) {
    // A number of days must not be read as milliseconds.
    if (value.is_temporal() && is_temporal(option) && kind_of(option.kind) != value.kind()) continue;
    const TypeKind read = primitive_of(avro_tag_of(option));
    if (read == written) return &option;
    if (promoted == nullptr && is_promotable(written, read)) promoted = &option;
  }
  return promoted;
}

/// Each character stands for the byte of its number.
std::string bytes_of(std::string_view text) {
  std::string bytes = encode_text(text, "ISO-8859-1");
  if (decode_text(bytes, "ISO-8859-1") != text) {
    throw Error("the default {} is not bytes: its characters must be from \\u0000 to \\u00ff", quote(text));
  }
  return bytes;
}

Value default_of_record(const Schema& schema, const json::Object& stated, Arena& arena) {
  const std::span<Member> members = arena.make<Member>(stated.size());
  std::ranges::transform(stated, members.begin(), [&](const json::Member& member) {
    // A recursive schema has no index of its fields yet.
    const auto field = std::ranges::find(schema.fields(), member.name, &Field::name);
    const Value value = field == schema.fields().end() ? from_json(member.value, arena)
                                                       : avro_default_value(field->type, member.value, arena);
    return Member{arena.keep(member.name), value.is_null() ? value.with_avro_tag(avro_null_tag) : value};
  });
  return Value::object(members);
}

Value default_of_option(const Type& type, const json::Value& stated, Arena& arena) {
  if (const auto count = stated.to_integer(); count && is_temporal(type)) return avro_temporal(type, *count);
  if (stated.is_string() && type.kind == TypeKind::decimal) {
    return Value::number(arena.keep(avro_decimal_text(bytes_of(stated.text()), type)));
  }
  if (stated.is_string() && kind_of(type.kind) == Kind::bytes) return Value::bytes(arena.keep(bytes_of(stated.text())));
  if (stated.object() != nullptr && type.record) return default_of_record(*type.record, *stated.object(), arena);

  const Value value = from_json(stated, arena);
  if (type.items.empty()) return value;
  std::size_t index = 0;
  stated.each([&](const json::Value& item) {
    Value& slot = value.kind() == Kind::array ? value.elements()[index] : value.members()[index].value;
    slot = avro_default_value(type.items.front(), item, arena);
    ++index;
  });
  return value;
}

class Resolver {
 public:
  Resolver(bool requires_values, Arena& arena) : requires_values_(requires_values), arena_(arena) {}

  void record(const Schema& schema, const Value& object) const {
    std::vector<const Value*> values;
    schema.align(object, values);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const Field& field = schema.fields()[index];
      try {
        if (values[index] != nullptr) {
          // A value's members can be changed through any copy of it.
          resolve(field.type, *const_cast<Value*>(values[index]));
        } else if (requires_values_ && !field.type.is_nullable && schema.default_of(index).is_null()) {
          throw CoercionError("", "the data has no such field, and the stated schema gives it no default");
        }
      } catch (const CoercionError& inner) {
        throw CoercionError("/" + field.name + inner.path(), inner.problem());
      }
    }
  }

 private:
  void resolve(const Type& type, Value& value) const {
    if (value.is_null()) {
      if (requires_values_ && !type.is_nullable)
        throw CoercionError("", "it is null, and its type does not allow that");
    } else if (type.kind == TypeKind::choice) {
      resolve_choice(type, value);
    } else if (!value.is_container()) {
      value = scalar(type, value);
    } else if (type.record) {
      if (value.kind() == Kind::object) record(*type.record, value);
    } else if (!type.items.empty()) {
      items(type.items.front(), value);
    }
  }

  void resolve_choice(const Type& choice, Value& value) const {
    if (const Type* own = avro_branch_for(choice, value)) return resolve(*own, value);
    if (const Type* option = matching_option(choice, value)) {
      static const ValueFormats formats;
      // This also tags it with the option, which a later Coercion then keeps.
      value = Coercion{formats, arena_}.attempt(*option, scalar(*option, value)).value_or(value);
    } else if (const Type* alike = similar_option(choice, value)) {
      resolve(*alike, value);
    }
  }

  /// Where no option matches by Avro's rules: the only one for that kind of value.
  static const Type* similar_option(const Type& choice, const Value& value) {
    const auto is_alike = [&](const Type& option) { return kind_of(option.kind) == value.kind(); };
    const auto is_count = [&](const Type& option) {
      return value.is_temporal() ? is_whole(option) : value.kind() == Kind::number && is_temporal(option);
    };
    auto found = std::ranges::find_if(choice.items, is_alike);
    if (found == choice.items.end()) found = std::ranges::find_if(choice.items, is_count);
    const bool is_clear = found != choice.items.end() && std::ranges::count_if(choice.items, is_alike) <= 1;
    return is_clear ? &*found : nullptr;
  }

  void items(const Type& item, const Value& container) const {
    const bool is_map = container.kind() == Kind::object;
    for (std::size_t index = 0; index < container.elements().size() + container.members().size(); ++index) {
      try {
        resolve(item, is_map ? container.members()[index].value : container.elements()[index]);
      } catch (const CoercionError& inner) {
        const std::string step =
            is_map ? fmt::format("/{}", container.members()[index].name) : fmt::format("[{}]", index);
        throw CoercionError(step + inner.path(), inner.problem());
      }
    }
  }

  Value scalar(const Type& type, const Value& value) const {
    const AvroTag tag = value.avro_tag();
    if (const auto count = kind_of(type.kind) == Kind::number ? avro_stored_count(value) : std::nullopt) {
      return arena_.integer(*count).with_avro_tag(avro_tag_of(type));
    }
    if (is_temporal(type) && (tag == avro_tag_of(TypeKind::int32) || tag == avro_tag_of(TypeKind::int64))) {
      return avro_temporal(type, parse_integer(value.text()).value_or(0)).with_avro_tag(avro_tag_of(type));
    }
    if (type.kind == TypeKind::float64 && tag == avro_tag_of(TypeKind::float32)) {
      // A float's shortest digits, read as a double, are a different number than the float.
      float number = 0;
      std::from_chars(value.text().begin(), value.text().end(), number);
      return arena_.real(static_cast<double>(number)).with_avro_tag(avro_tag_of(type));
    }
    if (type.kind == TypeKind::decimal && value.kind() == Kind::bytes) {
      return Value::number(arena_.keep(avro_decimal_text(value.text(), type))).with_avro_tag(avro_tag_of(type));
    }
    const bool is_decimal =
        value.kind() == Kind::number && (tag == avro_tag_of(TypeKind::decimal) || is_of_named_type(value));
    if (is_decimal && kind_of(type.kind) == Kind::bytes) {
      std::string digits(value.text());
      std::erase(digits, '.');
      return Value::bytes(arena_.keep(avro_decimal_bytes(digits, type))).with_avro_tag(avro_tag_of(type));
    }
    if (type.default_symbol && value.kind() == Kind::string && is_of_named_type(value) && !is_of_scalar(type, value)) {
      return Value::string(*type.default_symbol).with_avro_tag(avro_tag_of(type));
    }
    return value;
  }

  bool requires_values_;
  Arena& arena_;
};

}  // namespace

Value avro_temporal(const Type& type, std::int64_t count) {
  if (type.kind == TypeKind::date) {
    if (!std::in_range<std::int32_t>(count)) throw CoercionError("", fmt::format("{} is not an int", count));
    return Value::temporal(Kind::date, {count * day_seconds});
  }
  const std::int64_t unit = ticks_per_second(type.scale);
  const std::int64_t rest = count % unit;
  const time::Instant instant{count / unit - (rest < 0 ? 1 : 0),
                              static_cast<std::int32_t>((rest + unit) % unit * (1'000'000'000 / unit))};
  if (type.kind == TypeKind::timestamp) {
    return Value::temporal(Kind::timestamp, instant).with_second_digits(type.scale == 9 ? 9 : 3);
  }
  if (count < 0 || instant.seconds >= day_seconds)
    throw CoercionError("", fmt::format("{} is not a time of day", count));
  return Value::temporal(Kind::time, instant);
}

Value avro_default_value(const Type& type, const json::Value& stated, Arena& arena) {
  if (stated.is_null()) return {};
  if (type.kind != TypeKind::choice) return default_of_option(type, stated, arena);
  for (const Type& option : type.items) {
    const Value value = default_of_option(option, stated, arena);
    if (is_of(option, value)) return value.with_avro_tag(avro_tag_of(option));
  }
  return from_json(stated, arena);
}

std::optional<std::int64_t> avro_stored_count(const Value& value) {
  const AvroTag tag = value.avro_tag();
  if (!value.is_temporal() || tag == AvroTag::none) return std::nullopt;
  if (value.kind() == Kind::date) return value.instant().seconds / day_seconds;
  const bool is_micros = tag == avro_tag_of(TypeKind::time, 6) || tag == avro_tag_of(TypeKind::timestamp, 6);
  return to_ticks(value.instant(), is_micros ? 6 : value.second_digits());
}

void resolve_avro(const Schema& reader_schema, const Value& object, bool requires_values, Arena& arena) {
  Resolver(requires_values, arena).record(reader_schema, object);
}

}  // namespace sluice::records
