#pragma once

// The state that all of a flow's processors share: counters, and the entries of the cache.

#include <memory>
#include <string>

#include <sluice/storage/store/staged_table.hpp>

namespace sluice::store {

/// A StagedTable, except that it keeps the cache's entries (see cache_record.hpp) in a HashIndex, since there may be
/// millions of them. seek() does not find those, and they vanish some time after they have expired. The store must
/// outlive it. Not thread-safe.
class SharedState final : public Table {
 public:
  explicit SharedState(const Store& store);
  ~SharedState() override;

  std::optional<StoredValue> get(std::string_view key) const override;
  std::optional<std::string> seek(std::string_view prefix, std::string_view from) const override;
  void put(std::string_view key, StoredValue record) override;
  void erase(std::string_view key) override;

  /// Visits every key from `from` on, with its bytes, while `visit` returns true: first those of the cache, and then
  /// the others. `from` is empty, or a key that it has visited. `visit` must not change anything.
  void for_each(std::string_view from, const std::function<bool(std::string_view key, std::string_view bytes)>& visit);

  /// See StagedTable.
  StagedChanges take_changes();
  void forget_committed() { table_.forget_committed(); }

 private:
  class Cache;

  StagedTable table_;
  std::unique_ptr<Cache> cache_;
};

}  // namespace sluice::store
