#pragma once

// Converts the records whose keys or fields differ between format 1 and format 2. Those are the signals' alone.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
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

  /// Returns whether the migration writes or erases the key, and if so sets `record`.
  bool find(std::string_view key, std::optional<StoredValue>& record);

  using Visit = std::function<bool(std::string_view key, StoredValue record)>;
  using Scan = std::function<void(std::string_view from, const Visit&)>;

  /// Like Store::scan(). `scan_stored` scans what is on the disk under this prefix.
  void scan(std::string_view prefix, std::string_view from, const Scan& scan_stored, const Visit& visit);

 private:
  void convert();
  StoredValue decode(std::string_view stored) const;

  const Store& store_;
  std::recursive_mutex mutex_;  ///< the conversion reads its own earlier parts through this overlay
  bool has_begun_ = false;
  /// Encoded, which takes a fraction of the memory. An erased key has an empty value.
  std::map<std::string, std::string, std::less<>> converted_;
  std::map<std::uint64_t, std::shared_ptr<const ContentFile>> files_;
  /// For a prefix, a key before which `converted_` hides every stored one, so that a scan need not pass them again.
  std::map<std::string, std::string, std::less<>> hidden_until_;
};

}  // namespace sluice::store
