#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::store {

std::optional<StoredValue> StagedTable::get(std::string_view key) const {
  if (key.size() > max_key_bytes) return std::nullopt;
  if (const auto staged = staged_.find(key); staged != staged_.end()) return staged->second.value;
  full_key_.assign(prefix_).append(key);
  return store_.get(full_key_);
}

std::optional<std::string> StagedTable::seek(std::string_view prefix, std::string_view from) const {
  if (!ordered_) {
    ordered_.emplace();
    for (const auto& [key, change] : staged_) {
      if (change.value) ordered_->insert(key);
    }
  }
  const std::string_view start = std::max(prefix, from);
  std::optional<std::string> found;
  const auto staged = ordered_->lower_bound(start);
  if (staged != ordered_->end() && staged->starts_with(prefix)) found = *staged;

  // Whoever erases the first key again and again must not pass over all the erased ones each time.
  KeyRange* known = nullptr;
  for (KeyRange& range : overlaid_) {
    if (range.first <= start && start <= range.last) known = &range;
  }
  std::string last_passed;
  full_key_.assign(prefix_).append(known != nullptr ? known->last : start);
  store_.scan_keys(prefix_ + std::string(prefix), full_key_, [&](std::string_view key) {
    key.remove_prefix(prefix_.size());
    if (found && key >= *found) return false;
    if (!staged_.contains(key)) {
      found = key;
      return false;
    }
    last_passed = key;
    return true;
  });
  if (!last_passed.empty()) {
    if (known == nullptr) *(known = &overlaid_[next_overlaid_++ % overlaid_.size()]) = {std::string(start), {}};
    known->last = std::move(last_passed);
  }
  return found;
}

void StagedTable::change(std::string_view key, std::optional<StoredValue> value) {
  if (key.size() > max_key_bytes) throw Error("a key of a processor's state may have at most {} bytes", max_key_bytes);
  const auto [entry, is_new] = staged_.try_emplace(std::string(key));
  Change& change = entry->second;
  if (is_new || change.round != round_) open_.push_back(&*entry);
  if (ordered_ && value && !change.value) ordered_->insert(entry->first);
  if (ordered_ && !value && change.value) ordered_->erase(entry->first);
  change = {std::move(value), round_};
}

void StagedTable::put(std::string_view key, StoredValue record) { change(key, std::move(record)); }
void StagedTable::erase(std::string_view key) { change(key, std::nullopt); }

StagedChanges StagedTable::take_changes() {
  if (!rounds_.empty() && *rounds_.front().committed) forget_committed();
  if (open_.empty()) return {};

  StagedChanges staged{{}, std::make_shared<std::atomic<bool>>(false)};
  for (const Entry* entry : open_) {
    std::string key;
    key.reserve(prefix_.size() + entry->first.size());
    key.append(prefix_).append(entry->first);
    staged.changes.emplace_hint(staged.changes.end(), std::move(key), entry->second.value);
  }
  rounds_.push_back({round_++, std::exchange(open_, {}), staged.committed});
  return staged;
}

void StagedTable::forget_committed() {
  overlaid_ = {};  // another task of a source may have committed a key in one of these ranges
  for (; !rounds_.empty() && *rounds_.front().committed; rounds_.pop_front()) {
    for (const Entry* entry : rounds_.front().entries) {
      SLUICE_ASSERT(entry->second.round >= rounds_.front().number);
      if (entry->second.round != rounds_.front().number) continue;
      if (ordered_ && entry->second.value) ordered_->erase(entry->first);
      staged_.erase(staged_.find(entry->first));
    }
  }
}

}  // namespace sluice::store
