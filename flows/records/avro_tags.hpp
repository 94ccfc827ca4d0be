#pragma once

// Which branch of a union a value belongs to. The value alone does not always tell: `1.5` is a float and a double, and
// two records may have the same fields. So the decoder gives each value the AvroTag of its type, and a choice in any
// schema is then matched by that tag. An unnamed type's tag follows from its kind, and a named one's is a hash of its
// name without the namespace, which is how Avro's specification matches names.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/records/schema.hpp>

namespace sluice::records {

/// Of a null that Avro data states. Unlike an empty cell, it does not take a field's default.
inline constexpr AvroTag avro_null_tag{1};

/// The tags of unnamed types lie below this.
inline constexpr std::uint16_t first_name_tag = 256;

constexpr AvroTag avro_tag_of(TypeKind kind, std::uint32_t second_digits = 0) {
  return static_cast<AvroTag>(2 + 10 * static_cast<unsigned>(kind) + second_digits);
}

/// None for a record that was inferred.
inline AvroTag avro_tag_of(const Type& type) {
  if (!type.avro_tags.empty()) return type.avro_tags.front();
  if (type.kind >= TypeKind::record) return AvroTag::none;
  return avro_tag_of(type.kind, type.kind == TypeKind::time || type.kind == TypeKind::timestamp ? type.scale : 0);
}

inline bool is_of_named_type(const Value& value) { return value.avro_tag() >= AvroTag{first_name_tag}; }

/// The tags that a type of this full name answers to, its own first.
std::vector<AvroTag> avro_tags_of_name(std::string_view full_name);

/// For those of a schema's types whose own tags would be the same, such as `a.Event` and `b.Event`: distinct ones.
std::map<std::string, AvroTag, std::less<>> avro_tags_for_clashes(const std::vector<std::string_view>& full_names);

/// The option of a choice that the value was read as, or a null pointer.
const Type* avro_branch_for(const Type& choice, const Value& value);

}  // namespace sluice::records
