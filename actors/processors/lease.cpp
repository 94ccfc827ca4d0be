// The part of Lease that keeps its entries. lease_run.hpp runs the processor on them.

#include <iterator>

#include <sluice/actors/processors/lease.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::processors {
namespace {

Load load_left_in(const store::QueueEntry& entry) {
  return entry.cursor.taken == 0 ? entry.batch->load() : entry.rest().load();
}

}  // namespace

Lease::Lease(transactions::QueueState& queue, std::deque<store::QueueEntry> entries)
    : queue_(&queue), entries_(std::make_move_iterator(entries.begin()), std::make_move_iterator(entries.end())) {}

Lease Lease::of_one(transactions::QueueState& queue, store::QueueEntry entry) {
  Lease lease(queue);
  lease.entries_.push_back(std::move(entry));
  return lease;
}

Lease Lease::backup() const {
  Lease copy(*queue_);
  copy.entries_ = entries_;
  return copy;
}

Batch Lease::shareable(std::size_t most) const {
  Batch batch;
  if (queue_->expire_after) return batch;
  for (const store::QueueEntry& entry : entries_) {
    if (batch.size() == most || entry.notice || !entry.relationship.empty() || entry.retries > 0) break;
    batch.append(entry.batch->part(entry.cursor.taken, most - batch.size()));
  }
  return batch;
}

std::size_t Lease::flowfiles_left() const {
  std::size_t count = 0;
  for (const store::QueueEntry& entry : entries_) count += entry.length() - entry.cursor.taken;
  return count;
}

Load Lease::load_left() const {
  Load load;
  for (const store::QueueEntry& entry : entries_) load += load_left_in(entry);
  return load;
}

bool Lease::reaches(const Load& load, std::size_t memory_bytes) const {
  Load held;
  std::size_t memory = 0;
  for (const store::QueueEntry& entry : entries_) {
    held += load_left_in(entry);
    memory += sizeof entry + entry.batch->memory_bytes();
    if (held.count >= load.count || held.bytes >= load.bytes || memory >= memory_bytes) return true;
  }
  return false;
}

void Lease::append(Lease later) {
  SLUICE_ASSERT(later.queue_ == queue_ && !later.job_);
  entries_.insert(entries_.end(), std::make_move_iterator(later.entries_.begin()),
                  std::make_move_iterator(later.entries_.end()));
  holds_.merge(later.holds_);
}

std::optional<FlowFile> Lease::first() const {
  if (is_finished() || is_under_way()) return std::nullopt;
  const store::QueueEntry& entry = entries_.front();
  return entry.batch->part(entry.cursor.taken, 1).groups().front()[0];
}

std::optional<Lease> Lease::split_off_first() {
  SLUICE_ASSERT(!is_finished() && !job_);
  if (entries_.front().cursor.taken + 1 < entries_.front().length()) return std::nullopt;
  Lease first = of_one(*queue_, std::move(entries_.front()));
  entries_.erase(entries_.begin());
  return first;
}

bool Lease::is_under_way() const { return job_ || !entries_.front().relationship.empty() || entries_.front().notice; }

void Lease::give_back(transactions::Transaction& transaction) {
  SLUICE_ASSERT(!job_);
  for (store::QueueEntry& entry : entries_) transaction.returns.push_back({queue_, std::move(entry)});
  entries_.clear();
}

}  // namespace sluice::processors
