#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::store {

std::optional<StoredValue> StagedTable::get(std::string_view key) const {
  if (key.size() > max_key_bytes) return std::nullopt;
  const std::string full = prefix_ + std::string(key);
  if (const auto staged = records_.find(full); staged != records_.end()) return staged->second;
  if (touched_.contains(full)) return std::nullopt;
  return store_.get(full);
}

std::optional<std::string> StagedTable::seek(std::string_view prefix, std::string_view from) const {
  const std::string full_prefix = prefix_ + std::string(prefix);
  const std::string start = prefix_ + std::string(std::max(prefix, from));

  std::optional<std::string> found;
  const auto staged = records_.lower_bound(start);
  if (staged != records_.end() && staged->first.starts_with(full_prefix)) found = staged->first;
  store_.scan_keys(full_prefix, start, [&](std::string_view key) {
    if (found && key >= *found) return false;
    if (touched_.contains(key)) return true;
    found = key;
    return false;
  });
  if (found) found->erase(0, prefix_.size());
  return found;
}

std::string StagedTable::touch(std::string_view key) {
  if (key.size() > max_key_bytes) throw Error("a key of a processor's state may have at most {} bytes", max_key_bytes);
  std::string full = prefix_ + std::string(key);
  const auto [entry, is_new] = touched_.try_emplace(full, round_);
  if (is_new || entry->second != round_) open_keys_.push_back(full);
  entry->second = round_;
  return full;
}

void StagedTable::put(std::string_view key, StoredValue record) { records_[touch(key)] = std::move(record); }
void StagedTable::erase(std::string_view key) { records_.erase(touch(key)); }

StagedChanges StagedTable::take_changes() {
  forget_committed();
  if (open_keys_.empty()) return {};

  StagedChanges staged{{}, std::make_shared<std::atomic<bool>>(false)};
  for (const std::string& key : open_keys_) {
    const auto record = records_.find(key);
    staged.changes[key] = record == records_.end() ? std::nullopt : std::optional(record->second);
  }
  rounds_.push_back({round_++, std::move(open_keys_), staged.committed});
  open_keys_.clear();
  return staged;
}

void StagedTable::forget_committed() {
  for (; !rounds_.empty() && *rounds_.front().committed; rounds_.pop_front()) {
    for (const std::string& key : rounds_.front().keys) {
      const auto entry = touched_.find(key);
      SLUICE_ASSERT(entry != touched_.end() && entry->second >= rounds_.front().number);
      if (entry->second != rounds_.front().number) continue;
      touched_.erase(entry);
      records_.erase(key);
    }
  }
}

}  // namespace sluice::store
