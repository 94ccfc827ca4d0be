#pragma once

// The start of every inspection or repair of a data directory. Nothing in this folder prints. Reading works while an
// engine commits: each record is seen whole, but a long scan may see records of different commits.

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/actors/transactions/queue_state.hpp>

namespace sluice::admin {

/// The flow that last ran on a store, and its queues' totals when this was constructed. The store must outlive it.
class StoredFlow {
 public:
  /// `stopped` names the processors that are not running, if there is an engine to ask.
  StoredFlow(const store::Store& store, TimePoint now, std::optional<std::set<std::string>> stopped = std::nullopt)
      : store_(store),
        now_(now),
        topology_(store::Topology::read(store)),
        queues_(topology_, store),
        stopped_(std::move(stopped)) {}
  StoredFlow(const StoredFlow&) = delete;
  StoredFlow& operator=(const StoredFlow&) = delete;

  const store::Store& store() const { return store_; }
  const store::Topology& topology() const { return topology_; }
  const transactions::QueueStates& queues() const { return queues_; }
  TimePoint now() const { return now_; }

  /// Whether it is disabled or stopped.
  bool is_off(const store::Topology::ProcessorInfo& info) const {
    return stopped_ ? stopped_->contains(info.name) : info.disabled;
  }

  /// The flow's connections in order, and then the other queues that hold flowfiles.
  std::vector<const transactions::QueueState*> listed_queues() const;

  /// By label(); the spaces around an arrow do not matter. Null if there is none.
  const transactions::QueueState* find(std::string_view label) const;

  /// These throw Error, which says what would be valid. A destination may also be a processor, for its inbox.
  const transactions::QueueState& queue(std::string_view label) const;
  const transactions::QueueState& destination(std::string_view label) const;

  /// Whether no processor of the flow will ever take this queue's flowfiles.
  bool is_gone(const transactions::QueueState& queue) const;

  /// The processor that reads this queue or parks flowfiles in it, even if the flow no longer has it.
  std::string processor_of(const transactions::QueueState& queue) const;

  /// The prefixes of the states in which the processor may have bins, whether or not the flow still has it.
  std::vector<std::string> bin_states(const std::string& processor) const;

 private:
  const store::Store& store_;
  TimePoint now_;
  store::Topology topology_;
  transactions::QueueStates queues_;
  std::optional<std::set<std::string>> stopped_;
};

std::string_view kind_name(QueueName::Kind kind);

/// A queue's name as users see it: `a -> b`, `inbox:b`, `parked:w`, `outbound:a -> b`, `transit`.
std::string label(const QueueName& queue);

/// The form in which a label that a user typed is compared, if none matches exactly.
std::string without_spaces(std::string_view text);

}  // namespace sluice::admin
