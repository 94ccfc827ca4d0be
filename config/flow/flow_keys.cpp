#include <algorithm>

#include <sluice/config/flow/flow_keys.hpp>

namespace sluice::config {

bool check_keys(ConfigReader& reader, const Json& object, std::string_view what, std::span<const FlowKey> keys) {
  Names required;
  for (const FlowKey& key : keys) {
    if (key.required) required.push_back(key.name);
  }
  if (!reader.check_keys(object, what, names_of(keys), required)) return false;

  for (const FlowKey& key : keys) {
    const Json* value =
        key.shape == KeyShape::comment || key.shape == KeyShape::point ? object.find(key.name) : nullptr;
    if (value == nullptr) continue;
    if (key.shape == KeyShape::comment) {
      reader.string(value);
    } else if (value->kind != Json::Kind::array || value->items.size() != 2 ||
               std::ranges::count(value->items, Json::Kind::number, &Json::kind) != 2) {
      reader.error(*value, fmt::format("{} in {} must be two numbers, such as [0, 120]", quote(key.name), what));
    }
  }
  return true;
}

}  // namespace sluice::config
