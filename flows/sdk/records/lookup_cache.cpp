#include <iterator>

#include <sluice/flows/records/path/packing.hpp>
#include <sluice/flows/sdk/records/lookup_cache.hpp>

namespace sluice::records {
namespace {

/// With the nodes of the list and of the index.
std::uint64_t entry_bytes(std::string_view key, std::string_view answer) { return key.size() + answer.size() + 192; }

}  // namespace

std::string pack_answer(const std::optional<Value>& answer) {
  std::string bytes;
  if (answer) pack(*answer, bytes);
  return bytes;
}

std::optional<Value> unpack_answer(std::string_view bytes, Arena& arena) {
  return bytes.empty() ? std::nullopt : std::optional(unpack(arena.keep(bytes), arena));
}

std::optional<std::string_view> LookupCache::find(std::string_view key, TimePoint now) {
  const auto found = index_.find(key);
  if (found == index_.end() || found->second->expiry <= now) return std::nullopt;
  entries_.splice(entries_.begin(), entries_, found->second);
  return entries_.front().answer;
}

void LookupCache::put(std::string_view key, std::string_view answer, TimePoint expiry) {
  if (const auto found = index_.find(key); found != index_.end()) erase(found->second);
  const std::uint64_t bytes = entry_bytes(key, answer);
  if (max_keys_ == 0 || bytes > max_size_.bytes) return;
  while (entries_.size() >= max_keys_ || held_bytes_ + bytes > max_size_.bytes) erase(std::prev(entries_.end()));
  entries_.push_front({std::string(key), std::string(answer), expiry});
  index_.emplace(entries_.front().key, entries_.begin());
  held_bytes_ += bytes;
}

void LookupCache::clear() {
  index_.clear();
  entries_.clear();
  held_bytes_ = 0;
}

void LookupCache::erase(std::list<Entry>::iterator entry) {
  held_bytes_ -= entry_bytes(entry->key, entry->answer);
  index_.erase(entry->key);
  entries_.erase(entry);
}

}  // namespace sluice::records
