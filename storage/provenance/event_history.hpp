#pragma once

// Searching provenance events, and tracing lineage.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/flows/os/environment.hpp>
#include <sluice/storage/provenance/segment_reader.hpp>

namespace sluice::provenance {

/// An event matches if it matches all that is set.
struct EventQuery {
  std::optional<Uuid> uuid;
  std::optional<std::string> processor;
  AttributeMap attributes;    ///< as they were after the event
  std::set<EventKind> kinds;  ///< any of these
  TimePoint since = TimePoint::min();
  TimePoint until = TimePoint::max();
  std::uint64_t below_id = UINT64_MAX;  ///< for the next page
  std::size_t limit = 100;
};

struct FoundEvents {
  std::vector<Event> events;  ///< oldest first
  bool has_more = false;      ///< than the limit allowed
};

/// Queries the events that were committed when it was constructed. It works while an engine runs. Its memory is bounded
/// by a query's limit, not by the size of the history. Not thread-safe.
class EventHistory {
 public:
  /// Both must outlive it. The store must also outlive the events that it returns.
  EventHistory(const store::Store& store, Environment& environment);

  /// The newest that match.
  FoundEvents search(const EventQuery& query);

  /// Nothing if there is no such event, or no longer.
  std::optional<Event> event(std::uint64_t id);

  /// The events of a flowfile, of its ancestors up to its own start, and of its descendants. It goes back over at most
  /// `limit` events, and forward over as many.
  FoundEvents lineage(const Uuid& uuid, std::size_t limit);

  bool is_enabled() const { return state_.settings.enabled; }

  /// Events that could not be written.
  const EventRange& lost() const { return state_.lost; }

  /// The damage that the queries so far have found. Their results lack the damaged events.
  const std::set<std::string>& problems() const { return blocks_.problems(); }

 private:
  EventLogState state_;
  TimePoint oldest_;  ///< older events are hidden, even if their file still exists
  SegmentReader blocks_;
};

}  // namespace sluice::provenance
