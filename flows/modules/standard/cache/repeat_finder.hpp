#pragma once

// Finds the items of a long sequence whose key has come before, exactly and in bounded memory.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/spilling_list.hpp>

namespace sluice::standard_module {

/// The first keys go into a hash table, and add() answers at once. When that is full, further keys go to a temporary
/// file in sorted runs, and resolve() merges those. Beyond its 40 MB, it takes two bits for each item. Throws as
/// SpillingList does. Not thread-safe.
class RepeatFinder {
 public:
  /// Whether the key has come before, or nothing if only is_repeat() can tell. The key must be a digest, and `number`
  /// must rise.
  std::optional<bool> add(const Uuid& key, std::uint64_t number);

  /// Call it after the last add(), until it returns true. Each call does a little work.
  bool resolve();

  /// Makes is_repeat() true for an item that the caller knows to be one.
  void mark(std::uint64_t number);

  /// After resolve(): whether the item was marked, or add() gave no answer for it and its key had come before.
  bool is_repeat(std::uint64_t number) const { return number < repeats_.size() && repeats_[number]; }

 private:
  struct Item {
    Uuid key;
    std::uint64_t number;

    auto operator<=>(const Item&) const = default;
  };

  /// A sorted run, which is stored as a row of blocks.
  struct Run {
    std::vector<Item> block;               ///< the rest of the current one, with the least item last
    std::vector<std::uint64_t> positions;  ///< of the others, with the next one last
  };

  Uuid& slot_for(const Uuid& key);
  void grow();
  void write_run();
  void read_block(Run& run);

  std::vector<Uuid> table_;  ///< a free slot is zero
  std::size_t key_count_ = 0;
  std::vector<Item> unwritten_;
  SpillingList blocks_;
  std::vector<Run> runs_;  ///< while they are merged, a heap
  bool is_merging_ = false;
  std::optional<Uuid> last_merged_;
  std::vector<bool> repeats_;
};

}  // namespace sluice::standard_module
