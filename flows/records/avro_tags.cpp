#include <algorithm>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/records/avro_tags.hpp>
#include <sluice/flows/records/scalar_coercion.hpp>

namespace sluice::records {
namespace {

constexpr std::uint64_t name_tags = UINT16_MAX + 1 - first_name_tag;
constexpr std::size_t max_names = 30'000;

AvroTag tag_of_hash(std::uint64_t hash) { return static_cast<AvroTag>(first_name_tag + hash % name_tags); }

AvroTag short_tag(std::string_view full_name) {
  return tag_of_hash(digest(full_name.substr(full_name.rfind('.') + 1)).low);
}

AvroTag full_tag(std::string_view full_name, std::uint64_t attempt = 0) {
  return tag_of_hash(digest(full_name).high + attempt);
}

}  // namespace

std::vector<AvroTag> avro_tags_of_name(std::string_view full_name) {
  return {short_tag(full_name), full_tag(full_name)};
}

std::map<std::string, AvroTag, std::less<>> avro_tags_for_clashes(const std::vector<std::string_view>& full_names) {
  if (full_names.size() > max_names) throw Error("it names more than {} types", max_names);
  std::map<AvroTag, std::size_t> uses;
  for (const std::string_view name : full_names) ++uses[short_tag(name)];
  std::map<std::string, AvroTag, std::less<>> tags;
  for (const std::string_view name : full_names) {
    if (uses[short_tag(name)] == 1) continue;
    std::uint64_t attempt = 0;
    while (!uses.emplace(full_tag(name, attempt), 1).second) ++attempt;
    tags.emplace(name, full_tag(name, attempt));
  }
  return tags;
}

const Type* avro_branch_for(const Type& choice, const Value& value) {
  const AvroTag tag = value.avro_tag();
  if (tag == AvroTag::none) return nullptr;
  const Type* by_other_name = nullptr;
  for (const Type& option : choice.items) {
    if (avro_tag_of(option) == tag) return &option;
    const bool answers = std::ranges::count(option.avro_tags, tag) > 0 && kind_of(option.kind) == value.kind();
    if (answers && by_other_name == nullptr) by_other_name = &option;
  }
  return by_other_name;
}

}  // namespace sluice::records
