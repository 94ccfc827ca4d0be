#include <algorithm>
#include <array>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/short_text.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/records/avro_resolution.hpp>
#include <sluice/flows/records/schema.hpp>

namespace sluice::records {

Schema::Schema(std::vector<Field> fields) : Schema(std::move(fields), Label()) {}

Schema::Schema(std::vector<Field> fields, Label label) : label_(std::move(label)) { define(std::move(fields)); }

void Schema::define(std::vector<Field> fields) {
  if (fields.size() > max_fields) throw Error("a record has more than {} fields", max_fields);
  fields_ = std::move(fields);
  for (const Field& field : fields_) {
    if (!index_.emplace(field.name, defaults_.size()).second) throw Error("two fields are named {}", quote(field.name));
    defaults_.push_back(field.default_json ? avro_default_value(field.type, json::parse(*field.default_json), arena_)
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
  return std::ranges::equal(object.members(), fields_, [](const Member& member, const Field& field) {
    return is_same_text(member.name, field.name);
  });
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
