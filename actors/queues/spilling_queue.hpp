#pragma once

// One lane of a queue: its entries in the order of their keys. The first ones are in memory. The rest are only in the
// store, and are read back when their turn comes, so a deep queue takes no more memory than a shallow one.
//
// The store lags behind: it may lack an entry that has been added, and still have one that is finished. So each change
// comes with the sequence number of its transaction, and is remembered until that is synced.

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/storage/store/schema.hpp>

namespace sluice::queues {

/// It only reads the store: the committer writes the entries. Not thread-safe.
class SpillingQueue {
 public:
  /// For the entries in memory. One entry is always kept, however large it is.
  struct Limits {
    std::uint64_t count;
    std::size_t memory_bytes;
  };

  struct Item {
    store::QueueEntry entry;
    std::uint64_t sequence = 0;
    std::size_t memory_bytes = 0;
  };

  /// `committed` is the sequence number up to which the store is synced. The references must outlive the queue.
  SpillingQueue(const store::Store& store, const store::QueueRecords& records, char lane, Limits limits,
                const std::atomic<std::uint64_t>& committed);

  /// Reads the store again, after a pause in which others may have added entries. Entries that are taken stay so.
  void reload(Limits limits);

  /// Says that add() and finish() have been called for all transactions up to this one.
  void catch_up(std::uint64_t sequence);

  /// Adds a new entry, or one that was taken and comes back.
  void add(store::QueueEntry entry, std::uint64_t sequence);

  /// Says that an entry that was taken is erased by this transaction.
  void finish(const std::string& key, std::uint64_t sequence);

  /// The first entry, or null. Valid until the next call that is not const.
  const Item* front();

  /// front() must have returned an entry.
  store::QueueEntry take_front();

  std::size_t entries_in_memory() const { return head_.size(); }

  /// Takes the entries that `pick` picks, reading a bounded amount from the key `from` on. Sets `from` to the key at
  /// which to continue, or to nothing at the end.
  std::vector<store::QueueEntry> take_if(std::optional<std::string>& from,
                                         const std::function<bool(const store::QueueEntry&)>& pick);

  /// Forgets the changes that are synced. Returns whether any entry is in memory only because the store lacks it.
  bool forget_committed();

 private:
  using Items = std::map<std::string, Item, std::less<>>;

  bool is_over_limits() const { return count_ > limits_.count || memory_bytes_ > limits_.memory_bytes; }
  bool is_in_store_alone(const store::QueueEntry& entry) const;
  void add_to_head(Item item);
  Item remove(Items::iterator item);
  void spill(Item item);
  void refill();

  const store::Store& store_;
  const store::QueueRecords& records_;
  const std::string lane_;
  Limits limits_;
  const std::atomic<std::uint64_t>& committed_;
  std::uint64_t known_;  ///< see catch_up()

  Items head_;  ///< all entries whose keys are before `boundary_`
  std::uint64_t count_ = 0;
  std::size_t memory_bytes_ = 0;
  std::optional<std::string> boundary_ = "";  ///< nothing if `head_` has the whole lane

  Items unsynced_;  ///< entries from the boundary on that the store lacks, or has in an older state
  std::uint64_t pruned_at_ = 0;
  std::set<std::string, std::less<>> taken_;  ///< taken, and perhaps still in the store
  std::deque<std::pair<std::uint64_t, std::string>> finished_;
};

}  // namespace sluice::queues
