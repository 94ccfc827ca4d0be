#include <sluice/actors/queues/spilling_queue.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::queues {

SpillingQueue::SpillingQueue(const store::Store& store, const store::QueueRecords& records, char lane, Limits limits,
                             const std::atomic<std::uint64_t>& committed)
    : store_(store), records_(records), lane_(1, lane), limits_(limits), committed_(committed), known_(committed) {}

void SpillingQueue::reload(Limits limits) {
  limits_ = limits;
  known_ = committed_;
  forget_committed();
  head_.clear();
  count_ = memory_bytes_ = 0;
  boundary_ = "";
}

void SpillingQueue::add_to_head(Item item) {
  count_ += item.entry.batch->size();
  memory_bytes_ += item.memory_bytes;
  std::string key = item.entry.key;
  const std::size_t size_before = head_.size();
  head_.emplace_hint(head_.end(), std::move(key), std::move(item));
  SLUICE_ASSERT(head_.size() > size_before);  // no entry is queued twice
}

SpillingQueue::Item SpillingQueue::remove(Items::iterator item) {
  Item removed = std::move(head_.extract(item).mapped());
  SLUICE_ASSERT(removed.entry.batch->size() <= count_ && removed.memory_bytes <= memory_bytes_);
  count_ -= removed.entry.batch->size();
  memory_bytes_ -= removed.memory_bytes;
  return removed;
}

void SpillingQueue::spill(Item item) {
  if (item.sequence <= committed_) return;
  std::string key = item.entry.key;
  unsynced_.emplace(std::move(key), std::move(item));
}

void SpillingQueue::add(store::QueueEntry entry, std::uint64_t sequence) {
  SLUICE_ASSERT(entry.key.starts_with(lane_));
  taken_.erase(entry.key);
  const std::size_t bytes = sizeof(Item) + 2 * entry.key.size() + entry.batch->memory_bytes();
  Item item{std::move(entry), sequence, bytes};
  if (boundary_ && item.entry.key >= *boundary_) return spill(std::move(item));

  add_to_head(std::move(item));
  while (head_.size() > 1 && is_over_limits()) {
    boundary_ = head_.rbegin()->first;
    spill(remove(std::prev(head_.end())));
  }
}

void SpillingQueue::catch_up(std::uint64_t sequence) {
  SLUICE_ASSERT(sequence >= known_);  // updates come in the order of the commits
  known_ = sequence;
}

void SpillingQueue::finish(const std::string& key, std::uint64_t sequence) {
  SLUICE_ASSERT(taken_.contains(key));
  finished_.emplace_back(sequence, key);
}

bool SpillingQueue::forget_committed() {
  const std::uint64_t committed = committed_;
  for (; !finished_.empty() && finished_.front().first <= committed; finished_.pop_front()) {
    taken_.erase(finished_.front().second);
  }
  if (std::exchange(pruned_at_, committed) != committed) {
    std::erase_if(unsynced_, [&](const auto& item) { return item.second.sequence <= committed; });
  }
  return !unsynced_.empty();
}

bool SpillingQueue::is_in_store_alone(const store::QueueEntry& entry) const {
  // An entry after `known_` is committed, but its add() is still in the actor's mailbox.
  return entry.sequence() <= known_ && !taken_.contains(entry.key) && !unsynced_.contains(entry.key);
}

void SpillingQueue::refill() {
  forget_committed();
  records_.read(store_, lane_, *std::exchange(boundary_, std::nullopt), [&](store::QueueEntry entry) {
    if (!is_in_store_alone(entry)) return true;
    const std::string key = entry.key;
    const std::size_t bytes = sizeof(Item) + 2 * key.size() + entry.batch->memory_bytes();
    add_to_head({std::move(entry), 0, bytes});
    if (is_over_limits()) boundary_ = store::QueueRecords::after(key);
    return !boundary_;
  });
  while (!unsynced_.empty() && (!boundary_ || unsynced_.begin()->first < *boundary_)) {
    add_to_head(std::move(unsynced_.extract(unsynced_.begin()).mapped()));
  }
}

const SpillingQueue::Item* SpillingQueue::front() {
  if (head_.empty() && boundary_) refill();
  return head_.empty() ? nullptr : &head_.begin()->second;
}

store::QueueEntry SpillingQueue::take_front() {
  SLUICE_ASSERT(!head_.empty());
  const bool is_newly_taken = taken_.insert(head_.begin()->first).second;
  SLUICE_ASSERT(is_newly_taken);  // no entry is in two leases
  return remove(head_.begin()).entry;
}

std::vector<store::QueueEntry> SpillingQueue::take_if(std::optional<std::string>& from,
                                                      const std::function<bool(const store::QueueEntry&)>& pick) {
  forget_committed();
  std::vector<store::QueueEntry> taken;
  const std::string start = *std::exchange(from, std::nullopt);
  if (boundary_) {
    std::size_t bytes = 0;
    records_.read(store_, lane_, std::max(start, *boundary_), [&](store::QueueEntry entry) {
      bytes += entry.batch->memory_bytes();
      if (bytes > limits_.memory_bytes) from = store::QueueRecords::after(entry.key);
      if (is_in_store_alone(entry) && pick(entry)) taken.push_back(std::move(entry));
      return !from;
    });
  }
  for (auto item = head_.lower_bound(start); item != head_.end();) {
    const auto current = item++;
    if (pick(current->second.entry)) taken.push_back(remove(current).entry);
  }
  for (auto item = unsynced_.lower_bound(start); item != unsynced_.end();) {
    const auto current = item++;
    if (pick(current->second.entry)) taken.push_back(std::move(unsynced_.extract(current).mapped().entry));
  }
  for (const store::QueueEntry& entry : taken) taken_.insert(entry.key);
  return taken;
}

}  // namespace sluice::queues
