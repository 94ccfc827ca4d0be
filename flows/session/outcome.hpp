#pragma once

// The result of one run of a processor, as ProcessSession::finish() returns it. It names relationships only: the
// processor's actor then routes it to queues, and wraps it in a transaction.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/model/lineage.hpp>
#include <sluice/flows/model/relationship.hpp>
#include <sluice/flows/model/signal.hpp>

namespace sluice::session {

/// Flowfiles that could not be handled, and why.
struct Failure {
  Siblings flowfiles;
  std::string reason;
  /// Where the processor sent them. Nothing if it threw, which makes them dead letters whatever is connected.
  std::optional<Relationship> relationship;
};

/// All that the run sent to this relationship is penalized: it waits in its next queue.
struct Penalty {
  Relationship relationship;
  std::optional<Duration> duration;  ///< or else the processor's own
  std::string reason;                ///< if the processor gave one
  std::string public_part;           ///< of `reason`: see Step::explain()
};

/// Some of the parents of a bundle.
struct Join {
  Uuid bundle;
  Siblings members;
};

/// A flowfile that is parked until its descendants have ended.
struct DescendantWait {
  Uuid id;  ///< in the descendants' Traits::awaited_by
  Siblings flowfile;
  Duration timeout;
};

/// The other side of the flowfiles that a run sent from some point on. See Step::set_transit_uri().
struct TransitUri {
  std::string uri;
  std::vector<std::uint64_t> sent_before;  ///< by relationship, how many of Outcome::sent came before that point
};

/// All that one run of a processor did. It commits as a whole or not at all.
struct Outcome {
  std::vector<Batch> sent;  ///< by relationship
  std::vector<Failure> failures;
  std::vector<Penalty> penalties;
  std::vector<std::function<void()>> after_commit;
  std::vector<LineageOrigin> origins;
  std::vector<Join> joins;
  std::vector<TransitUri> transit_uris;

  std::vector<SignalUpdate> signal_updates;
  std::vector<Arrival> arrivals;
  std::vector<DescendantWait> descendant_waits;

  /// Flowfiles that went into the processor's state, and that came out.
  Batch added_to_state;
  Batch removed_from_state;
};

}  // namespace sluice::session
