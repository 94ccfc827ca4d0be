#pragma once

// Converts the records whose keys or fields differ between format 1 and format 2. Those are the signals' alone.

#include <functional>
#include <mutex>
#include <optional>
#include <string_view>

#include <sluice/storage/store/prepared_commit.hpp>

namespace sluice::store {

class Store;

/// Converts and commits them part by part. After a crash, the next call does the rest.
void migrate_records(Store& store);

/// For a store that may not be changed: shows its records as migrate_records() would leave them. They are converted in
/// memory when one of them is first read. Thread-safe.
class MigrationOverlay {
 public:
  explicit MigrationOverlay(const Store& store) : store_(store) {}

  /// Whether the migration could change any key with this prefix.
  static bool covers(std::string_view prefix);

  /// What the migration would do to the key, or null for nothing.
  const std::optional<StoredValue>* find(std::string_view key);

  using Visit = std::function<bool(std::string_view key, StoredValue record)>;

  /// Merges the converted records into `scan_stored`, which is a Store::scan() with this prefix and start.
  void scan(std::string_view prefix, std::string_view from, const std::function<void(const Visit&)>& scan_stored,
            const Visit& visit);

 private:
  const Changes& changes();

  const Store& store_;
  std::recursive_mutex mutex_;  ///< the conversion itself reads through this overlay, which is empty until it ends
  std::optional<Changes> changes_;
};

}  // namespace sluice::store
