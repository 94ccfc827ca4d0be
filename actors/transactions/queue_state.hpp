#pragma once

// What all actors may know of a queue: its name, its consumer, its depth and the address of its actor. The entries
// themselves are in that actor and in the store. The flowfiles that a processor has parked count as a queue too, which
// has no actor.

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <sluice/actors/host/actor_group.hpp>
#include <sluice/actors/transactions/queue_protocol.hpp>
#include <sluice/storage/store/schema.hpp>
#include <sluice/storage/store/topology.hpp>

namespace sluice::transactions {

/// The atomic members may be read from any thread. The others change only while all actors are suspended.
struct QueueState {
  explicit QueueState(QueueName queue_name) : name(std::move(queue_name)), records(name) {}

  const QueueName name;
  const store::QueueRecords records;

  /// The processor that takes from the queue, or has parked flowfiles in it. Nothing if the flow no longer has the
  /// queue.
  std::optional<std::size_t> processor;
  const Connection* connection = nullptr;
  // A consumer's task may read these two through a pause, so they change only with the consumer.
  std::vector<Prioritizer> prioritizers;
  std::optional<Duration> expire_after;

  std::string ordering;                ///< the prioritizers by which the stored keys are sorted
  host::Address<QueueProtocol> actor;  ///< while an engine runs it

  /// The value that `ordering` has once the keys of the entries match the prioritizers.
  std::string wanted_ordering() const;

  /// Whether the flow no longer has this queue, so that nothing takes its flowfiles.
  bool is_stranded() const;

  /// Set by the producer when a single pass is no longer to wait for the flowfiles that are penalized here.
  std::atomic<bool> is_given_up = false;

  /// The depth. Only the committer changes it, and it includes transactions that are not yet synced.
  Load load() const { return {count, bytes}; }
  std::atomic<std::uint64_t> count = 0;
  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> peak_count = 0;
};

/// Every queue that the flow has or the store holds. The address of each stays the same for as long as this lives.
class QueueStates {
 public:
  /// The topology must outlive it.
  QueueStates(const store::Topology& topology, const store::Store& store) { reload(topology, store); }

  /// Reads the depths again, after the topology or the store has changed. A queue that neither has any more stays,
  /// empty.
  void reload(const store::Topology& topology, const store::Store& store);

  QueueState& at(QueueName::Kind kind, const std::string& name) { return queues_.at({kind, name}); }
  const QueueState& at(QueueName::Kind kind, const std::string& name) const { return queues_.at({kind, name}); }

  /// Null if there is none.
  QueueState* find(const QueueName& name) {
    const auto found = queues_.find(name);
    return found != queues_.end() ? &found->second : nullptr;
  }

  std::map<QueueName, QueueState>& all() { return queues_; }
  const std::map<QueueName, QueueState>& all() const { return queues_; }

 private:
  QueueState& add(QueueName::Kind kind, const std::string& name);

  std::map<QueueName, QueueState> queues_;
};

}  // namespace sluice::transactions
