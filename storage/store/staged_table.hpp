#pragma once

// Lets an actor change its records ahead of the disk, and read its own changes before they are committed.

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <sluice/storage/store/store.hpp>

namespace sluice::store {

/// Changes on their way to a commit. Whoever commits them sets the flag, if there is one.
struct StagedChanges {
  Changes changes;
  std::shared_ptr<std::atomic<bool>> committed;
};

/// The records under one prefix, as their only writer sees them: what is committed, overlaid with what it has changed
/// since. Only the changes are in memory. The store must outlive it. Not thread-safe.
class StagedTable final : public Table {
 public:
  StagedTable(const Store& store, std::string prefix) : store_(store), prefix_(std::move(prefix)) {}

  std::optional<StoredValue> get(std::string_view key) const override;
  std::optional<std::string> seek(std::string_view prefix, std::string_view from) const override;
  void put(std::string_view key, StoredValue record) override;
  void erase(std::string_view key) override;

  /// The changes since the last call. They must be committed in the order in which they were taken.
  StagedChanges take_changes();

  /// Frees the memory of changes that have been committed.
  void forget_committed();

 private:
  /// The keys of one call of take_changes().
  struct Round {
    std::uint64_t number;
    std::vector<std::string> keys;
    std::shared_ptr<std::atomic<bool>> committed;
  };

  std::string touch(std::string_view key);

  const Store& store_;
  const std::string prefix_;
  std::map<std::string, StoredValue, std::less<>> records_;
  std::map<std::string, std::uint64_t, std::less<>> touched_;  ///< with the round of the last change
  std::uint64_t round_ = 0;
  std::vector<std::string> open_keys_;
  std::deque<Round> rounds_;
};

}  // namespace sluice::store
