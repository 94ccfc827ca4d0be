#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include <sluice/actors/transactions/transaction.hpp>

namespace sluice::provenance {
class EventLog;
}

namespace sluice::commit {

/// Transactions that go to the disk in one commit. A later change of a record replaces an earlier one, so a batch that
/// is made and used up within the group is never encoded or written.
class CommitGroup {
 public:
  /// It goes on from the group that ended with this sequence.
  explicit CommitGroup(std::uint64_t last_sequence)
      : first_sequence_(last_sequence + 1), last_sequence_(last_sequence) {}

  /// Completes the keys of the deliveries, and updates the places' totals.
  void add(transactions::Transaction& transaction);

  bool is_empty() const { return last_sequence_ < first_sequence_; }
  std::uint64_t last_sequence() const { return last_sequence_; }
  std::size_t memory_bytes() const { return memory_bytes_; }

  /// How many it has for each member.
  const std::map<MemberId, std::uint64_t>& outbound_counts() const { return shipments_; }

  /// Ends the group, before any later one is added to.
  void seal();

  /// Commits it to the log's store, with the events that the log has had. Blocks. May be called on another thread.
  void commit(provenance::EventLog& log);

 private:
  void change(std::string key, std::optional<StoredValue> record);
  void apply(const transactions::InputProgress& progress);
  void adjust(transactions::QueueState& place, const Load& load, int sign);

  std::uint64_t first_sequence_;
  std::uint64_t last_sequence_;
  store::Changes changes_;
  std::size_t memory_bytes_ = 0;
  std::set<transactions::QueueState*> places_;
  std::map<MemberId, std::uint64_t> shipments_;
  std::vector<std::shared_ptr<std::atomic<bool>>> flags_;
};

}  // namespace sluice::commit
