#pragma once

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

/// One lane of a queue: parcels in the order of their keys, the first in memory and the rest in the store.
///
/// The store lags: it may lack a parcel that has come, and still have one that has gone. So each such change carries a
/// stamp, the sequence of the transaction that made it, and is remembered until that is committed.
class SpillingQueue {
 public:
  struct Limits {
    std::uint64_t count;
    std::size_t memory_bytes;
  };

  struct Item {
    store::QueueEntry entry;
    std::uint64_t sequence = 0;
    std::size_t memory_bytes = 0;
  };

  SpillingQueue(const store::Store& store, const store::QueueRecords& records, char lane, Limits limits,
                const std::atomic<std::uint64_t>& committed);

  /// Reads the store anew, where all is committed and others may have added parcels. Those that are out stay so.
  void reload(Limits limits);

  /// Says that it has been told of all transactions up to this one.
  void catch_up(std::uint64_t stamp) { known_ = stamp; }

  /// A new parcel, or one that was taken and comes back.
  void add(store::QueueEntry parcel, std::uint64_t stamp);

  /// A parcel that was taken has been erased.
  void finish(const std::string& key, std::uint64_t stamp) { finished_.emplace_back(stamp, key); }

  /// The first parcel, or null. Valid until the next call that is not const.
  const Item* front();
  store::QueueEntry take_front();

  /// Those in memory.
  std::size_t entries_in_memory() const { return head_.size(); }

  /// Takes the parcels that `pick` picks, looking at a bounded number from the key `from` on. Sets `from` to where to
  /// go on, or to nothing at the end.
  std::vector<store::QueueEntry> take_if(std::optional<std::string>& from,
                                         const std::function<bool(const store::QueueEntry&)>& pick);

  /// Frees what is remembered of committed changes, and returns whether any parcel is still held for that reason.
  bool forget_committed();

 private:
  using Entries = std::map<std::string, Item, std::less<>>;

  bool is_over_limits() const { return count_ > limits_.count || memory_bytes_ > limits_.memory_bytes; }
  bool is_in_store_alone(const store::QueueEntry& parcel) const;
  void keep(Item entry);
  Item remove(Entries::iterator entry);
  void set_aside(Item entry);
  void refill();

  const store::Store& store_;
  const store::QueueRecords& records_;
  const std::string lane_;
  Limits limits_;
  const std::atomic<std::uint64_t>& committed_;
  std::uint64_t known_;

  Entries head_;  ///< all parcels before the boundary
  std::uint64_t count_ = 0;
  std::size_t memory_bytes_ = 0;
  std::optional<std::string> boundary_ = "";

  Entries unsaved_;  ///< those from the boundary on that the store does not have yet, as they are
  std::uint64_t pruned_at_ = 0;
  std::set<std::string, std::less<>> out_;  ///< taken, and perhaps still in the store
  std::deque<std::pair<std::uint64_t, std::string>> finished_;
};

}  // namespace sluice::queues
