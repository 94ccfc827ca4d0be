#pragma once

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

/// A queue, or a processor's parking.
struct QueueState {
  explicit QueueState(QueueName place_name) : name(std::move(place_name)), records(name) {}

  const QueueName name;
  const store::QueueRecords records;

  /// The processor that takes from it, or has parked in it. Nothing if the flow no longer has the place.
  std::optional<std::size_t> processor;
  const Connection* connection = nullptr;
  // A consumer's task may read these two through a pause, so they change only with the consumer.
  std::vector<Prioritizer> prioritizers;
  std::optional<Duration> expire_after;

  std::string ordering;                ///< see PlaceTotal
  host::Address<QueueProtocol> actor;  ///< while an engine runs it

  /// What `ordering` is when the keys fit the prioritizers.
  std::string wanted_ordering() const;

  /// Whether the flow no longer has it, so that nothing takes its flowfiles.
  bool is_stranded() const;

  /// Set by the producer when a single pass is no longer to wait for the flowfiles that are penalized here.
  std::atomic<bool> is_given_up = false;

  /// Any thread may read these. They run ahead of the commits.
  Load load() const { return {count, bytes}; }
  std::atomic<std::uint64_t> count = 0;
  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> peak_count = 0;
};

/// All that the flow has or the store holds. Their addresses are stable.
class QueueStates {
 public:
  /// The topology must outlive it.
  QueueStates(const store::Topology& topology, const store::Store& store) { reload(topology, store); }

  /// For another topology, or a store that others have changed. A place that neither has any more stays, empty.
  void reload(const store::Topology& topology, const store::Store& store);

  QueueState& at(QueueName::Kind kind, const std::string& name) { return places_.at({kind, name}); }
  const QueueState& at(QueueName::Kind kind, const std::string& name) const { return places_.at({kind, name}); }

  /// Null if there is none.
  QueueState* find(const QueueName& name) {
    const auto found = places_.find(name);
    return found != places_.end() ? &found->second : nullptr;
  }

  std::map<QueueName, QueueState>& all() { return places_; }
  const std::map<QueueName, QueueState>& all() const { return places_; }

 private:
  QueueState& add(QueueName::Kind kind, const std::string& name);

  std::map<QueueName, QueueState> places_;
};

}  // namespace sluice::transactions
