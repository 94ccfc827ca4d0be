#pragma once

// Looking at a data directory, and repairing it. Nothing in this folder prints. What reads works while an engine
// commits: it sees each record whole, but a long walk may see records of different commits.

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/actors/transactions/queue_state.hpp>

namespace sluice::admin {

/// The flow that last ran on a store, and what its places held when this was made. The store must outlive it.
class StoredFlow {
 public:
  /// `stopped` are the processors that do not run, if an engine is there to tell.
  StoredFlow(const store::Store& store, TimePoint now, std::optional<std::set<std::string>> stopped = std::nullopt)
      : store_(store),
        now_(now),
        topology_(store::Topology::read(store)),
        places_(topology_, store),
        stopped_(std::move(stopped)) {}
  StoredFlow(const StoredFlow&) = delete;
  StoredFlow& operator=(const StoredFlow&) = delete;

  const store::Store& store() const { return store_; }
  const store::Topology& topology() const { return topology_; }
  const transactions::QueueStates& places() const { return places_; }
  TimePoint now() const { return now_; }

  /// Whether it is disabled or stopped.
  bool is_off(const store::Topology::ProcessorInfo& station) const {
    return stopped_ ? stopped_->contains(station.name) : station.disabled;
  }

  /// The flow's connections in its order, then the other places that hold flowfiles.
  std::vector<const transactions::QueueState*> listed_places() const;

  /// By label(); the spaces around an arrow do not matter. Null if there is none.
  const transactions::QueueState* find(std::string_view label) const;

  /// These throw Error, which says what would be valid. A destination may also be a processor, for its inbox.
  const transactions::QueueState& place(std::string_view label) const;
  const transactions::QueueState& destination(std::string_view label) const;

  /// Whether nothing in the flow will ever take what it holds.
  bool is_gone(const transactions::QueueState& place) const;

  /// The processor that takes from it or has parked in it, or that did.
  std::string processor_of(const transactions::QueueState& place) const;

  /// The prefixes of the states in which the processor may have bins, whether or not the flow still has it.
  std::vector<std::string> bin_states(const std::string& processor) const;

 private:
  const store::Store& store_;
  TimePoint now_;
  store::Topology topology_;
  transactions::QueueStates places_;
  std::optional<std::set<std::string>> stopped_;
};

std::string_view kind_name(QueueName::Kind kind);

/// What users call a place: `a -> b`, `inbox:b`, `parked:w`, `outbound:a -> b`, `transit`.
std::string label(const QueueName& place);

/// The form in which a label that a user typed is compared, if none matches exactly.
std::string without_spaces(std::string_view text);

}  // namespace sluice::admin
