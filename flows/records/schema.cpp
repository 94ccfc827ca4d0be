#include <algorithm>
#include <array>

#include <sluice/flows/error.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/records/json_values.hpp>
#include <sluice/flows/records/schema.hpp>
#include <sluice/flows/spelling.hpp>

namespace sluice::records {
namespace {

/// Avro gives the default of a moment in the units of its type.
Value default_value(const Type& type, const json::Value& stated, Arena& arena) {
  const std::optional<std::int64_t> count = stated.to_whole();
  if (!count || type.kind < TypeKind::date || type.kind > TypeKind::timestamp) return from_json(stated, arena);
  if (type.kind == TypeKind::date) {
    return Value::moment(Kind::date, {std::clamp<std::int64_t>(*count, INT32_MIN, INT32_MAX) * 86'400});
  }
  const std::int64_t per_second = type.scale == 9 ? 1'000'000'000 : (type.scale == 6 ? 1'000'000 : 1000);
  const std::int64_t rest = (*count % per_second + per_second) % per_second;
  const Instant instant{*count / per_second - (*count % per_second < 0 ? 1 : 0),
                        static_cast<std::int32_t>(rest * (1'000'000'000 / per_second))};
  return Value::moment(type.kind == TypeKind::time ? Kind::time : Kind::timestamp, instant);
}

}  // namespace

Schema::Schema(std::vector<Field> fields) : Schema(std::move(fields), Label()) {}

Schema::Schema(std::vector<Field> fields, Label label) : label_(std::move(label)) { define(std::move(fields)); }

void Schema::define(std::vector<Field> fields) {
  if (fields.size() > max_fields) throw Error("a record has more than {} fields", max_fields);
  fields_ = std::move(fields);
  for (const Field& field : fields_) {
    if (!index_.emplace(field.name, defaults_.size()).second) throw Error("two fields are named {}", quote(field.name));
    defaults_.push_back(field.default_json ? default_value(field.type, json::parse(*field.default_json), arena_)
                                           : Value());
  }
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    for (const std::string& alias : fields_[index].aliases) index_.emplace(alias, index);
  }
}

std::optional<std::size_t> Schema::find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? std::nullopt : std::optional(found->second);
}

bool Schema::is_order_of(const Value& object) const {
  return std::ranges::equal(object.members(), fields_, {}, &Member::name, &Field::name);
}

void Schema::align(const Value& object, std::vector<const Value*>& values) const {
  values.assign(fields_.size(), nullptr);
  std::size_t guess = 0;
  for (const Member& member : object.members()) {
    const std::optional<std::size_t> index = find(member.name, guess);
    if (!index) continue;
    // A field's own name counts for more than an alias.
    if (values[*index] == nullptr || member.name == fields_[*index].name) values[*index] = &member.value;
    guess = *index + 1;
  }
}

std::string describe(const Type& type) {
  constexpr auto names =
      std::to_array<const char*>({"a string", "a boolean", "an int", "a long", "a float", "a double", "a decimal",
                                  "a string", "one of the symbols of its enum", "a UUID", "bytes", "fixed bytes",
                                  "a date", "a time", "a timestamp", "an array", "a map", "a record", ""});
  std::string text = names.at(static_cast<std::size_t>(type.kind));
  if (type.kind == TypeKind::decimal) text += fmt::format("({},{})", type.precision, type.scale);
  if (type.kind == TypeKind::fixed) text = fmt::format("{} bytes", type.size);
  if (type.kind == TypeKind::choice) {
    for (const Type& option : type.items) text += (text.empty() ? "" : " or ") + describe(option);
  }
  return text;
}

}  // namespace sluice::records
