#include <algorithm>
#include <utility>

#include <sluice/flows/model/hash_index/change_buffer.hpp>

namespace sluice {

std::size_t ChangeBuffer::slot_for(const Uuid& key) const {
  const auto hash = static_cast<std::uint32_t>(key.low);
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t index = hash & mask;; index = (index + 1) & mask) {
    const Slot& slot = slots_[index];
    if (slot.end == 0 || (slot.hash == hash && entry_in(slot).key() == key)) return index;
  }
}

std::optional<IndexEntry> ChangeBuffer::find(const Uuid& key) const {
  if (size_ == 0) return std::nullopt;
  const Slot& slot = slots_[slot_for(key)];
  return slot.end != 0 ? std::optional(entry_in(slot)) : std::nullopt;
}

void ChangeBuffer::grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::max<std::size_t>(2 * slots_.size(), 8)));
  const std::size_t mask = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.end == 0) continue;
    std::size_t index = slot.hash & mask;
    while (slots_[index].end != 0) index = (index + 1) & mask;
    slots_[index] = slot;
  }
}

void ChangeBuffer::add(const IndexEntry& entry) {
  if (4 * size_ >= 3 * slots_.size()) grow();
  const Uuid key = entry.key();
  Slot& slot = slots_[slot_for(key)];
  if (slot.end == 0) ++size_;
  slot = {static_cast<std::uint32_t>(entries_.size() + 1), static_cast<std::uint32_t>(key.low)};
  entries_.append(entry.bytes());
}

std::vector<IndexEntry> ChangeBuffer::sorted() const {
  std::vector<std::pair<Uuid, Slot>> keys;
  keys.reserve(size_);
  for (const Slot& slot : slots_) {
    if (slot.end != 0) keys.emplace_back(entry_in(slot).key(), slot);
  }
  std::ranges::sort(keys, {}, &std::pair<Uuid, Slot>::first);
  std::vector<IndexEntry> entries;
  entries.reserve(size_);
  for (const auto& [key, slot] : keys) entries.push_back(entry_in(slot));
  return entries;
}

}  // namespace sluice
