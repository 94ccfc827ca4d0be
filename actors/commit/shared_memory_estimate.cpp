#include <algorithm>
#include <array>

#include <sluice/actors/commit/shared_memory_estimate.hpp>

namespace sluice::commit {

/// Returns whether the object has got its first user, or lost its last.
bool SharedMemoryEstimate::count(const void* object, std::size_t bytes, int sign) {
  const auto [entry, is_new] = shared_.try_emplace(object, Shared{0, bytes});
  if (is_new) bytes_ += bytes;
  entry->second.users += sign;
  if (entry->second.users > 0) return is_new;
  bytes_ -= entry->second.bytes;
  shared_.erase(entry);
  return true;
}

void SharedMemoryEstimate::count(const Batch& batch, int sign) {
  const std::size_t own = sizeof(Batch) + batch.groups().size() * sizeof(Siblings);
  bytes_ = sign > 0 ? bytes_ + own : bytes_ - own;

  // Groups often take turns between a few traits. Adding and removing pass over the same ones.
  std::array<const Traits*, 4> recent{};
  std::size_t next_recent = 0;
  const void* last_rows = nullptr;
  for (const Siblings& group : batch.groups()) {
    if (group.storage.get() != last_rows) count(group.storage.get(), group.storage->capacity() * sizeof(Row), sign);
    last_rows = group.storage.get();
    if (std::ranges::find(recent, group.traits.get()) != recent.end()) continue;
    recent[next_recent++ % recent.size()] = group.traits.get();
    if (!count(group.traits.get(), sizeof(Traits), sign)) continue;
    for (const AttributeLayer* layer = group.traits->attributes.get(); layer != nullptr; layer = layer->below.get()) {
      if (!count(layer, layer->memory_bytes - (layer->below ? layer->below->memory_bytes : 0), sign)) break;
    }
  }
}

}  // namespace sluice::commit
