#include <sluice/actors/queues/spilling_queue.hpp>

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

void SpillingQueue::keep(Item entry) {
  count_ += entry.entry.batch->size();
  memory_bytes_ += entry.memory_bytes;
  std::string key = entry.entry.key;
  head_.emplace_hint(head_.end(), std::move(key), std::move(entry));
}

SpillingQueue::Item SpillingQueue::remove(Entries::iterator entry) {
  Item removed = std::move(head_.extract(entry).mapped());
  count_ -= removed.entry.batch->size();
  memory_bytes_ -= removed.memory_bytes;
  return removed;
}

void SpillingQueue::set_aside(Item entry) {
  if (entry.sequence <= committed_) return;
  std::string key = entry.entry.key;
  unsaved_.emplace(std::move(key), std::move(entry));
}

void SpillingQueue::add(store::QueueEntry parcel, std::uint64_t stamp) {
  out_.erase(parcel.key);
  const std::size_t bytes = sizeof(Item) + 2 * parcel.key.size() + parcel.batch->memory_bytes();
  Item entry{std::move(parcel), stamp, bytes};
  if (boundary_ && entry.entry.key >= *boundary_) return set_aside(std::move(entry));

  keep(std::move(entry));
  while (head_.size() > 1 && is_over_limits()) {
    boundary_ = head_.rbegin()->first;
    set_aside(remove(std::prev(head_.end())));
  }
}

bool SpillingQueue::forget_committed() {
  const std::uint64_t committed = committed_;
  for (; !finished_.empty() && finished_.front().first <= committed; finished_.pop_front()) {
    out_.erase(finished_.front().second);
  }
  if (std::exchange(pruned_at_, committed) != committed) {
    std::erase_if(unsaved_, [&](const auto& entry) { return entry.second.sequence <= committed; });
  }
  return !unsaved_.empty();
}

bool SpillingQueue::is_in_store_alone(const store::QueueEntry& parcel) const {
  // A later one is committed and yet still in the queue's mailbox.
  return parcel.sequence() <= known_ && !out_.contains(parcel.key) && !unsaved_.contains(parcel.key);
}

void SpillingQueue::refill() {
  forget_committed();
  records_.read(store_, lane_, *std::exchange(boundary_, std::nullopt), [&](store::QueueEntry parcel) {
    if (!is_in_store_alone(parcel)) return true;
    const std::string key = parcel.key;
    const std::size_t bytes = sizeof(Item) + 2 * key.size() + parcel.batch->memory_bytes();
    keep({std::move(parcel), 0, bytes});
    if (is_over_limits()) boundary_ = store::QueueRecords::after(key);
    return !boundary_;
  });
  while (!unsaved_.empty() && (!boundary_ || unsaved_.begin()->first < *boundary_)) {
    keep(std::move(unsaved_.extract(unsaved_.begin()).mapped()));
  }
}

const SpillingQueue::Item* SpillingQueue::front() {
  if (head_.empty() && boundary_) refill();
  return head_.empty() ? nullptr : &head_.begin()->second;
}

store::QueueEntry SpillingQueue::take_front() {
  out_.insert(head_.begin()->first);
  return remove(head_.begin()).entry;
}

std::vector<store::QueueEntry> SpillingQueue::take_if(std::optional<std::string>& from,
                                                      const std::function<bool(const store::QueueEntry&)>& pick) {
  forget_committed();
  std::vector<store::QueueEntry> taken;
  const std::string start = *std::exchange(from, std::nullopt);
  if (boundary_) {
    std::size_t bytes = 0;
    records_.read(store_, lane_, std::max(start, *boundary_), [&](store::QueueEntry parcel) {
      bytes += parcel.batch->memory_bytes();
      if (bytes > limits_.memory_bytes) from = store::QueueRecords::after(parcel.key);
      if (is_in_store_alone(parcel) && pick(parcel)) taken.push_back(std::move(parcel));
      return !from;
    });
  }
  for (auto entry = head_.lower_bound(start); entry != head_.end();) {
    const auto current = entry++;
    if (pick(current->second.entry)) taken.push_back(remove(current).entry);
  }
  for (auto entry = unsaved_.lower_bound(start); entry != unsaved_.end();) {
    const auto current = entry++;
    if (pick(current->second.entry)) taken.push_back(std::move(unsaved_.extract(current).mapped().entry));
  }
  for (const store::QueueEntry& parcel : taken) out_.insert(parcel.key);
  return taken;
}

}  // namespace sluice::queues
