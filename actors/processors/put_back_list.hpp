#pragma once

// The flowfiles that one run puts back into their queue, to be tried again after a pause. Neighbours that are to be
// treated alike become one entry.

#include <vector>

#include <sluice/actors/transactions/transaction.hpp>

namespace sluice::processors {

class PutBackList {
 public:
  /// `pattern` has the counts and the cursor for their entry.
  void add(const Batch& batch, const store::QueueEntry& pattern, Duration pause) {
    if (entries_.empty() || !entries_.back().is_alike(pattern, pause)) entries_.push_back({{}, pattern, pause});
    entries_.back().batch.append(batch);
  }

  bool empty() const { return entries_.empty(); }

  void deliver(transactions::Transaction& transaction, transactions::QueueState& queue, TimePoint now) const {
    for (const Entry& entry : entries_) {
      transaction.deliver(queue, entry.batch.compacted(), entry.pattern, now + entry.pause);
      transaction.deliveries.back().is_retry = true;
    }
  }

 private:
  struct Entry {
    Batch batch;
    store::QueueEntry pattern;
    Duration pause;

    bool is_alike(const store::QueueEntry& other, Duration other_pause) const {
      return other.cursor.position.empty() && pattern.cursor == store::Cursor{} && pattern.retries == other.retries &&
             pattern.faults == other.faults && pause == other_pause;
    }
  };

  std::vector<Entry> entries_;
};

}  // namespace sluice::processors
