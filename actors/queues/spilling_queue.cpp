#include <sluice/actors/queues/spilling_queue.hpp>

namespace sluice {

Shelf::Shelf(const Store& store, const QueueRecords& records, char lane, Limits limits,
             const std::atomic<std::uint64_t>& committed)
    : store_(store), records_(records), lane_(1, lane), limits_(limits), committed_(committed), known_(committed) {}

void Shelf::start_over(Limits limits) {
  limits_ = limits;
  known_ = committed_;
  forget_committed();
  head_.clear();
  count_ = memory_bytes_ = 0;
  boundary_ = "";
}

void Shelf::keep(Entry entry) {
  count_ += entry.parcel.batch->size();
  memory_bytes_ += entry.memory_bytes;
  std::string key = entry.parcel.key;
  head_.emplace_hint(head_.end(), std::move(key), std::move(entry));
}

Shelf::Entry Shelf::remove(Entries::iterator entry) {
  Entry removed = std::move(head_.extract(entry).mapped());
  count_ -= removed.parcel.batch->size();
  memory_bytes_ -= removed.memory_bytes;
  return removed;
}

void Shelf::set_aside(Entry entry) {
  if (entry.stamp <= committed_) return;
  std::string key = entry.parcel.key;
  unsaved_.emplace(std::move(key), std::move(entry));
}

void Shelf::add(Parcel parcel, std::uint64_t stamp) {
  out_.erase(parcel.key);
  const std::size_t bytes = sizeof(Entry) + 2 * parcel.key.size() + parcel.batch->memory_bytes();
  Entry entry{std::move(parcel), stamp, bytes};
  if (boundary_ && entry.parcel.key >= *boundary_) return set_aside(std::move(entry));

  keep(std::move(entry));
  while (head_.size() > 1 && is_over_limits()) {
    boundary_ = head_.rbegin()->first;
    set_aside(remove(std::prev(head_.end())));
  }
}

bool Shelf::forget_committed() {
  const std::uint64_t committed = committed_;
  for (; !finished_.empty() && finished_.front().first <= committed; finished_.pop_front()) {
    out_.erase(finished_.front().second);
  }
  if (std::exchange(pruned_at_, committed) != committed) {
    std::erase_if(unsaved_, [&](const auto& entry) { return entry.second.stamp <= committed; });
  }
  return !unsaved_.empty();
}

bool Shelf::is_in_store_alone(const Parcel& parcel) const {
  // A later one is committed and yet still in the queue's mailbox.
  return parcel.sequence() <= known_ && !out_.contains(parcel.key) && !unsaved_.contains(parcel.key);
}

void Shelf::refill() {
  forget_committed();
  records_.read(store_, lane_, *std::exchange(boundary_, std::nullopt), [&](Parcel parcel) {
    if (!is_in_store_alone(parcel)) return true;
    const std::string key = parcel.key;
    const std::size_t bytes = sizeof(Entry) + 2 * key.size() + parcel.batch->memory_bytes();
    keep({std::move(parcel), 0, bytes});
    if (is_over_limits()) boundary_ = QueueRecords::after(key);
    return !boundary_;
  });
  while (!unsaved_.empty() && (!boundary_ || unsaved_.begin()->first < *boundary_)) {
    keep(std::move(unsaved_.extract(unsaved_.begin()).mapped()));
  }
}

const Shelf::Entry* Shelf::front() {
  if (head_.empty() && boundary_) refill();
  return head_.empty() ? nullptr : &head_.begin()->second;
}

Parcel Shelf::take_front() {
  out_.insert(head_.begin()->first);
  return remove(head_.begin()).parcel;
}

std::vector<Parcel> Shelf::take_if(std::optional<std::string>& from, const std::function<bool(const Parcel&)>& pick) {
  forget_committed();
  std::vector<Parcel> taken;
  const std::string start = *std::exchange(from, std::nullopt);
  if (boundary_) {
    std::size_t bytes = 0;
    records_.read(store_, lane_, std::max(start, *boundary_), [&](Parcel parcel) {
      bytes += parcel.batch->memory_bytes();
      if (bytes > limits_.memory_bytes) from = QueueRecords::after(parcel.key);
      if (is_in_store_alone(parcel) && pick(parcel)) taken.push_back(std::move(parcel));
      return !from;
    });
  }
  for (auto entry = head_.lower_bound(start); entry != head_.end();) {
    const auto current = entry++;
    if (pick(current->second.parcel)) taken.push_back(remove(current).parcel);
  }
  for (auto entry = unsaved_.lower_bound(start); entry != unsaved_.end();) {
    const auto current = entry++;
    if (pick(current->second.parcel)) taken.push_back(std::move(unsaved_.extract(current).mapped().parcel));
  }
  for (const Parcel& parcel : taken) out_.insert(parcel.key);
  return taken;
}

}  // namespace sluice
