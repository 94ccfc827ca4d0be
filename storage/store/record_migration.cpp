#include <algorithm>

#include <sluice/flows/waiting/signals/signal_migration.hpp>
#include <sluice/storage/store/record_migration.hpp>
#include <sluice/storage/store/schema.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::store {

void migrate_records(Store& store) {
  for (bool is_more_left = true; is_more_left;) {
    StagedTable signals(store, signals_prefix);
    is_more_left = waiting::migrate_signals(signals);
    if (const StagedChanges part = signals.take_changes(); !part.changes.empty()) store.commit(part.changes);
  }
}

bool MigrationOverlay::covers(std::string_view prefix) { return prefix.empty() || prefix.starts_with(signals_prefix); }

const Changes& MigrationOverlay::changes() {
  const std::lock_guard lock(mutex_);
  if (changes_) return *changes_;
  changes_.emplace();
  try {
    StagedTable signals(store_, signals_prefix);
    while (waiting::migrate_signals(signals)) continue;
    *changes_ = signals.take_changes().changes;
  } catch (...) {
    changes_.reset();
    throw;
  }
  return *changes_;
}

const std::optional<StoredValue>* MigrationOverlay::find(std::string_view key) {
  const Changes& converted = changes();
  const auto found = converted.find(key);
  return found != converted.end() ? &found->second : nullptr;
}

void MigrationOverlay::scan(std::string_view prefix, std::string_view from,
                            const std::function<void(const Visit&)>& scan_stored, const Visit& visit) {
  const Changes& converted = changes();
  auto next = converted.lower_bound(std::max(prefix, from));
  bool goes_on = true;
  const auto visit_converted_while = [&](const auto& is_due) {
    for (; goes_on && next != converted.end() && is_due(next->first); ++next) {
      if (next->second) goes_on = visit(next->first, *next->second);
    }
  };
  scan_stored([&](std::string_view key, StoredValue record) {
    visit_converted_while([&](std::string_view other) { return other <= key; });
    return goes_on = goes_on && (converted.contains(key) || visit(key, std::move(record)));
  });
  visit_converted_while([&](std::string_view other) { return other.starts_with(prefix); });
}

}  // namespace sluice::store
