#include <algorithm>
#include <utility>

#include <sluice/flows/waiting/signals/signal_migration.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/store/record_migration.hpp>
#include <sluice/storage/store/schema.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::store {
namespace {

/// `apply` must make each part's changes visible in the store.
void convert_in_parts(const Store& store, const std::function<void(const Changes&)>& apply) {
  for (bool is_more_left = true; is_more_left;) {
    StagedTable signals(store, signals_prefix);
    is_more_left = waiting::migrate_signals(signals);
    if (const StagedChanges part = signals.take_changes(); !part.changes.empty()) apply(part.changes);
  }
}

}  // namespace

void migrate_records(Store& store) {
  convert_in_parts(store, [&](const Changes& changes) { store.commit(changes); });
}

bool MigrationOverlay::covers(std::string_view prefix) { return prefix.empty() || prefix.starts_with(signals_prefix); }

void MigrationOverlay::convert() {
  if (std::exchange(has_begun_, true)) return;
  try {
    convert_in_parts(store_, [&](const Changes& changes) {
      metadata::ContentFiles files;
      for (const auto& [key, record] : changes) {
        converted_[key] = record ? metadata::encode_with_references(*record, files) : "";
        converted_[key].shrink_to_fit();
        for (const auto& file : files) files_.emplace(file->id(), file);
      }
    });
  } catch (...) {
    has_begun_ = false;
    throw;
  }
}

StoredValue MigrationOverlay::decode(std::string_view stored) const {
  return metadata::decode_with_references(stored, [&](std::uint64_t id) { return files_.at(id); });
}

bool MigrationOverlay::find(std::string_view key, std::optional<StoredValue>& record) {
  const std::lock_guard lock(mutex_);
  convert();
  const auto found = converted_.find(key);
  if (found == converted_.end()) return false;
  record = found->second.empty() ? std::nullopt : std::optional(decode(found->second));
  return true;
}

void MigrationOverlay::scan(std::string_view prefix, std::string_view from, const Scan& scan_stored,
                            const Visit& visit) {
  const std::lock_guard lock(mutex_);
  convert();
  auto next = converted_.lower_bound(std::max(prefix, from));
  bool goes_on = true;
  const auto visit_converted_while = [&](const auto& is_due) {
    for (; goes_on && next != converted_.end() && is_due(next->first); ++next) {
      if (!next->second.empty()) goes_on = visit(next->first, decode(next->second));
    }
  };
  const auto hidden = hidden_until_.find(prefix);
  const std::string start = hidden != hidden_until_.end() ? hidden->second : std::string(prefix);
  bool is_all_hidden = from <= start;
  scan_stored(std::max<std::string_view>(from, start), [&](std::string_view key, StoredValue record) {
    const bool is_hidden = converted_.contains(key);
    is_all_hidden = is_all_hidden && is_hidden;
    if (is_all_hidden) hidden_until_[std::string(prefix)] = key;
    visit_converted_while([&](std::string_view other) { return other <= key; });
    return goes_on = goes_on && (is_hidden || visit(key, std::move(record)));
  });
  visit_converted_while([&](std::string_view other) { return other.starts_with(prefix); });
}

}  // namespace sluice::store
