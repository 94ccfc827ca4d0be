#pragma once

// The transactions that go to the disk in one commit, merged into one set of key changes. A later change of a key
// replaces an earlier one, so an entry that is made and used up within the group is never encoded or written.

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include <sluice/actors/commit/shared_memory_estimate.hpp>
#include <sluice/actors/transactions/transaction.hpp>

namespace sluice::provenance {
class EventLog;
}

namespace sluice::commit {

/// One thread uses it at a time. Call add() any number of times, then seal(), perhaps encode(), and then commit().
class CommitGroup {
 public:
  /// It follows the group that ended with this sequence number.
  explicit CommitGroup(std::uint64_t last_sequence)
      : first_sequence_(last_sequence + 1), last_sequence_(last_sequence) {}

  /// Numbers the transaction, completes the keys of its deliveries, and updates the depths of its queues.
  void add(transactions::Transaction& transaction);

  bool is_empty() const { return last_sequence_ < first_sequence_; }
  std::uint64_t first_sequence() const { return first_sequence_; }
  std::uint64_t last_sequence() const { return last_sequence_; }
  std::size_t memory_bytes() const { return memory_bytes_ + batches_.bytes(); }

  /// How many messages the group adds to each member's outbox.
  const std::map<MemberId, std::uint64_t>& outbound_counts() const { return outbound_counts_; }

  /// Adds the queues' depths as they are now, so call it before anything is added to the next group.
  void seal();

  /// See PreparedCommit::set_awaited().
  void set_awaited() { prepared_.set_awaited(); }

  /// The part of commit() that needs no disk. It lets go of the flowfiles.
  void encode();

  /// Commits the group to the log's store, together with the events that were appended to the log. Blocks until it is
  /// synced.
  void commit(provenance::EventLog& log);

 private:
  void change(std::string key, std::optional<StoredValue> value);
  void merge(store::Changes& changes);
  void count(const store::Changes::value_type& change);
  void discount(const store::Changes::value_type& change);
  void apply(const transactions::InputProgress& progress);
  void adjust(transactions::QueueState& queue, const Load& load, int sign);

  std::uint64_t first_sequence_;
  std::uint64_t last_sequence_;
  bool is_sealed_ = false;
  store::Changes changes_;
  store::PreparedCommit prepared_;
  SharedMemoryEstimate batches_;  ///< those in `changes_`
  std::size_t memory_bytes_ = 0;  ///< of all else
  std::set<transactions::QueueState*> touched_queues_;
  std::map<MemberId, std::uint64_t> outbound_counts_;
  std::vector<std::shared_ptr<std::atomic<bool>>> committed_flags_;
};

}  // namespace sluice::commit
