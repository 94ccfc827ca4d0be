#pragma once

// Lets an actor change its records ahead of the disk, and read its own changes before they are committed.

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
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
  StagedTable(StagedTable&&) = default;

  std::optional<StoredValue> get(std::string_view key) const override;
  std::optional<std::string> seek(std::string_view prefix, std::string_view from) const override;
  void put(std::string_view key, StoredValue record) override;
  void erase(std::string_view key) override;

  /// The changes since the last call. They must be committed in the order in which they were taken.
  StagedChanges take_changes();

  /// Frees the memory of changes that have been committed.
  void forget_committed();

 private:
  /// The last change of a key that may not be committed yet.
  struct Change {
    std::optional<StoredValue> value;  ///< nothing if it is erased
    std::uint64_t round = 0;
  };
  using Entry = std::pair<const std::string, Change>;

  /// The keys of one call of take_changes().
  struct Round {
    std::uint64_t number;
    std::vector<const Entry*> entries;
    std::shared_ptr<std::atomic<bool>> committed;
  };

  struct KeyHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view key) const { return std::hash<std::string_view>()(key); }
  };

  /// With both ends.
  struct KeyRange {
    std::string first;
    std::string last;
  };

  void change(std::string_view key, std::optional<StoredValue> value);

  const Store& store_;
  const std::string prefix_;
  std::unordered_map<std::string, Change, KeyHash, std::equal_to<>> staged_;  ///< by key, without `prefix_`
  std::uint64_t round_ = 0;
  std::vector<const Entry*> open_;
  std::deque<Round> rounds_;

  mutable std::optional<std::set<std::string_view>>
      ordered_;                               ///< the staged keys with values, from the first seek() on
  mutable std::array<KeyRange, 4> overlaid_;  ///< ranges in which every committed key is staged too
  mutable std::size_t next_overlaid_ = 0;
  mutable std::string full_key_;  ///< saves an allocation in each call
};

}  // namespace sluice::store
