#include <unordered_set>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/attributes.hpp>

namespace sluice {
namespace {

constexpr std::uint32_t max_layer_depth = 12;

[[noreturn]] void too_large() {
  throw Error("the attributes of one flowfile may take at most {} MB: keep large values in its content",
              max_attribute_bytes >> 20U);
}

AttributeChanges flatten(const AttributeLayer& top) {
  AttributeChanges flat;
  std::unordered_set<std::string_view> seen;
  for (const AttributeLayer* layer = &top; layer != nullptr; layer = layer->below.get()) {
    for (const auto& entry : layer->changes.entries()) {
      const AttributeKey key = layer->changes.key_of(entry);
      if (!seen.insert(key.name()).second || entry.source == AttributeChanges::Source::removed) continue;
      flat.put(key, entry.source, layer->changes.value_of(entry));
    }
  }
  return flat;
}

}  // namespace

std::string AttributeValue::text() const {
  if (kind == Kind::number) return std::to_string(number);
  if (kind == Kind::uuid) return Decoder(view).uuid().derive(number).text();
  return std::string(view);
}

void AttributeChanges::put(AttributeKey key, Source source, std::string_view value) {
  const std::size_t offset = bytes_.size();
  const std::size_t size = offset + key.name().size() + value.size();
  if (size > max_attribute_bytes) too_large();
  if (const Entry* old = find(key)) entries_.erase(entries_.begin() + (old - entries_.data()));

  // The arguments may be views of the old buffer, so it must outlive the copying.
  if (size > bytes_.capacity()) {
    std::string grown;
    grown.reserve(std::max(size, 2 * offset));
    grown.append(bytes_).append(key.name()).append(value);
    bytes_.swap(grown);
  } else {
    bytes_.append(key.name()).append(value);
  }
  entries_.push_back({key.hash(), static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(key.name().size()),
                      static_cast<std::uint32_t>(value.size()), source});
}

std::shared_ptr<const AttributeLayer> AttributeLayer::stack(std::shared_ptr<const AttributeLayer> below,
                                                            AttributeChanges changes) {
  auto layer = std::make_shared<AttributeLayer>();
  layer->changes = std::move(changes);
  layer->memory_bytes = sizeof(AttributeLayer) + layer->changes.memory_bytes();
  if (!below) return layer;

  layer->depth += below->depth;
  layer->memory_bytes += below->memory_bytes;
  layer->below = std::move(below);
  if (layer->depth > max_layer_depth || layer->memory_bytes > max_attribute_bytes) {
    return stack(nullptr, flatten(*layer));
  }
  return layer;
}

}  // namespace sluice
